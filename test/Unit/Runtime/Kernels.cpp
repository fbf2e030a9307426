// Kernels such as the compiler generates, written to Abi.h.

#include "Harness.h"

#include <algorithm>
#include <charconv>

namespace pipec::test {
namespace {

template <bool (*Row)(PipecCall *, int64_t)>
int64_t eachRow(PipecCall *call, int64_t begin, int64_t end) {
  while (begin < end && Row(call, begin))
    ++begin;
  return begin;
}

template <typename Cell = int64_t>
Cell input(PipecCall *call, int64_t row) {
  return static_cast<const Cell *>(call->inputs[0])[row];
}

template <typename Element = int64_t>
Element *output(PipecCall *call) {
  return static_cast<Element *>(call->outputs[0]);
}

bool failWithReason(PipecCall *call) {
  call->services->fail(call, "k.pipe:2:1", nullptr, nullptr);
  return false;
}

bool increment(PipecCall *call, int64_t row) {
  output(call)[row] = input(call, row) + 1;
  return true;
}

bool draw(PipecCall *call, int64_t row) {
  output(call)[row] = static_cast<int64_t>(call->keys[row] % (1 << 30));
  return true;
}

bool refuseSevens(PipecCall *call, int64_t row) {
  int64_t values[] = {output(call)[row] = input(call, row), 7};
  if (values[0] % 10 == 7)
    call->services->fail(call, "k.pipe:1:1", "{} ends in {}", values);
  return values[0] % 10 != 7;
}

bool pair(PipecCall *call, int64_t row) {
  std::fill_n(output<uint8_t>(call) + 2 * row, 2, input(call, row));
  return true;
}

bool repeat(PipecCall *call, int64_t row) {
  int64_t count = input(call, row) / 10 + 1;
  auto *values = static_cast<int64_t *>(call->services->allocateOutput(call, 0, row, &count));
  if (!values)
    return failWithReason(call);
  std::fill_n(values, count, input(call, row));
  return true;
}

bool inflate(PipecCall *call, int64_t row) {
  std::fill_n(output(call) + 1000 * row, 1000, input(call, row));
  return true;
}

bool spell(PipecCall *call, int64_t row) {
  auto *text = static_cast<char *>(call->services->allocate(call, 20));
  if (!text)
    return failWithReason(call);
  output<PipecString>(call)[row] = {text,
                                    std::to_chars(text, text + 20, input(call, row)).ptr - text};
  return call->services->endRow(call, row) || failWithReason(call);
}

bool decode(PipecCall *call, int64_t row) {
  auto [data, bytes] = input<PipecString>(call, row);
  const PipecServices &services = *call->services;
  int64_t shape[] = {0, 0, 1};
  if (!services.imageSize(call, data, bytes, 0, shape))
    return failWithReason(call);
  void *pixels = services.allocateOutput(call, 0, row, shape);
  return (pixels &&
          services.decodeImage(call, data, bytes, 0, 1, 0, 0, shape[0], shape[1], pixels)) ||
         failWithReason(call);
}

} // namespace

// NOLINTBEGIN(bugprone-throwing-static-initialization)
const Kernel kIncrement = {eachRow<increment>, {0}, {"i64"}};
const Kernel kDraw = {eachRow<draw>, {}, {"i64"}, true};
const Kernel kRefuseSevens = {eachRow<refuseSevens>, {0}, {"i64"}, false, "heavy"};
const Kernel kPair = {eachRow<pair>, {0}, {"u8[2]"}, false, "tensor"};
const Kernel kRepeat = {eachRow<repeat>, {0}, {"i64[?]"}, false, "heavy"};
const Kernel kInflate = {eachRow<inflate>, {0}, {"i64[1000]"}, false, "tensor"};
const Kernel kSpell = {eachRow<spell>, {0}, {"string"}};
const Kernel kDecode = {eachRow<decode>, {0}, {"u8[?, ?, 1]"}, false, "heavy"};
// NOLINTEND(bugprone-throwing-static-initialization)

} // namespace pipec::test
