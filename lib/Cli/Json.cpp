// Writes outputs as JSON, for --print.

#include "pipec/Cli/Json.h"

#include "pipec/Cli/Halves.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Support/JsonString.h"

#include <charconv>
#include <cmath>

namespace pipec::cli {
namespace {

void appendInteger(std::string &out, int64_t value) {
  char text[24];
  out.append(text, std::to_chars(text, std::end(text), value).ptr - text);
}

void appendFloat(std::string &out, double value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  char buffer[32];
  std::string_view text(buffer, std::to_chars(buffer, std::end(buffer), value).ptr);
  out += text;
  if (text.find_first_of(".e") == std::string_view::npos)
    out += ".0";
}

/// Writes the brackets and commas of `shape`, and calls `appendNext` for each value.
template <typename AppendNext>
void appendNested(std::string &out, std::span<const int64_t> shape, const AppendNext &appendNext) {
  if (shape.empty())
    return appendNext();
  out += '[';
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (i > 0)
      out += ',';
    if (shape.size() == 1)
      appendNext();
    else
      appendNested(out, shape.subspan(1), appendNext);
  }
  out += ']';
}

template <typename T, typename Append>
void appendValues(std::string &out, const Tensor &tensor, Append append) {
  const auto *next = static_cast<const T *>(tensor.data());
  appendNested(out, tensor.shape(), [&] { append(out, *next++); });
}

void appendStructure(std::string &out, const Structure &structure, const Batch &batch) {
  if (structure.kind == Structure::Kind::Field)
    return appendJson(out, batch[structure.field]);
  bool isRecord = structure.kind == Structure::Kind::Record;
  out += isRecord ? '{' : '[';
  for (size_t i = 0; i < structure.members.size(); ++i) {
    if (i > 0)
      out += ',';
    if (isRecord) {
      appendJsonString(out, structure.names[i]);
      out += ':';
    }
    appendStructure(out, structure.members[i], batch);
  }
  out += isRecord ? '}' : ']';
}

} // namespace

void appendJson(std::string &out, const Batch &batch) {
  appendStructure(out, batch.structure(), batch);
}

void appendJson(std::string &out, const Tensor &tensor) {
  // Such a tensor takes no memory, so no budget has limited it.
  constexpr double kMostEmptyLists = 1 << 24;
  double lists = 1;
  for (size_t axis = 0; tensor.size() == 0 && tensor.shape()[axis] > 0; ++axis)
    lists *= static_cast<double>(tensor.shape()[axis]);
  if (lists > kMostEmptyLists)
    throw Error(ErrorKind::Data,
                "an output has more than 16777216 empty lists, which is too many to print");
  switch (tensor.type()) {
  case ScalarType::Bool:
    return appendValues<uint8_t>(
        out, tensor, [](std::string &out, uint8_t value) { out += value ? "true" : "false"; });
  case ScalarType::U8:
    return appendValues<uint8_t>(out, tensor, appendInteger);
  case ScalarType::U16:
    return appendValues<uint16_t>(out, tensor, appendInteger);
  case ScalarType::U32:
    return appendValues<uint32_t>(out, tensor, appendInteger);
  case ScalarType::I8:
    return appendValues<int8_t>(out, tensor, appendInteger);
  case ScalarType::I16:
    return appendValues<int16_t>(out, tensor, appendInteger);
  case ScalarType::I32:
    return appendValues<int32_t>(out, tensor, appendInteger);
  case ScalarType::I64:
    return appendValues<int64_t>(out, tensor, appendInteger);
  case ScalarType::F16:
    return appendValues<uint16_t>(
        out, tensor, [](std::string &out, uint16_t bits) { appendFloat(out, widenF16(bits)); });
  case ScalarType::BF16:
    return appendValues<uint16_t>(
        out, tensor, [](std::string &out, uint16_t bits) { appendFloat(out, widenBF16(bits)); });
  case ScalarType::F32:
    return appendValues<float>(out, tensor, appendFloat);
  case ScalarType::F64:
    return appendValues<double>(out, tensor, appendFloat);
  case ScalarType::String: {
    int64_t next = 0;
    return appendNested(out, tensor.shape(), [&] { appendJsonString(out, tensor.string(next++)); });
  }
  }
}

} // namespace pipec::cli
