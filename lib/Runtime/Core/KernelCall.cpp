// Binds a chunk's columns for a kernel, and runs it over strips of rows.

#include "Core/KernelCall.h"

#include "Core/Activity.h"
#include "Core/Lookahead.h"
#include "Core/Messages.h"
#include "Core/Metering/CallTimer.h"
#include "Core/Metering/NewMemory.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kStripsAhead = 3;
/// A kernel that may block runs on up to this many between looks at the clock.
constexpr int64_t kBlockingStripRows = 8;

/// A kernel numbers inputs and results alike, so a column whose rows go to `offset` and on is
/// passed as if it began that many cells earlier.
const void *shifted(const void *cells, int64_t offset, size_t cellSize) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address lies outside the column.
  return reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(cells) - offset * cellSize);
}

} // namespace

KernelCall::KernelCall(Scope &scope, const KernelPlan &kernel, Results &results,
                       int64_t scratchHint)
    : PipecCall{.services = servicesFor(nullptr), .values = scope.values.cells()}, scope(scope),
      context(scope.context), kernel(kernel), results(results),
      scratch(context.makeArena(scratchHint)) {
  for (size_t result = 0; result < kernel.results.size(); ++result)
    if (kernel.results[result].scalar == ScalarType::String)
      stringResults.push_back(result);
}

int64_t KernelCall::runRows(const Schema &schema, const Chunk &input, int64_t first, int64_t last,
                            int64_t offset, const Pass &pass, const std::string &location,
                            Seconds patience) {
  std::optional<CallTimer> calls;
  if (Account *account = context.recorder ? Charge::current() : nullptr;
      account && account->facts.work == Work::Generated) {
    timer = &calls.emplace(*account);
    services = servicesFor(timer);
  }
  lasting.reserve(kernel.results.size());
  while (lasting.size() < kernel.results.size())
    lasting.push_back(context.makeArena(context.guess(pass, input.rows)));
  std::vector<const void *> inputColumns(schema.fieldCount);
  for (size_t field : kernel.reads)
    inputColumns[field] =
        shifted(input.columns[field].cells(), offset, schema.columns[field].cellSize);
  results.bindMemory();
  if (calls)
    touchNewMemory(Charge::current()->meter, results, kernel.results, offset + first, last - first,
                   context.pool->peak());
  std::vector<void *> outputColumns(kernel.results.size());
  for (size_t result = 0; result < outputColumns.size(); ++result)
    outputColumns[result] = results.dense(result);
  std::vector<uint64_t> ownKeys(kernel.draws ? last - first : 0);
  if (!ownKeys.empty())
    rowKeys(context.options.seed, pass.epoch, input.identities(schema) + first,
            pass.rounds + scope.parent.rounds, ownKeys);
  for (int64_t row = first; kernel.draws && schema.marks.rounds && row < last; ++row)
    ownKeys[row - first] += input.marks(schema, row).rounds;
  std::vector<uint8_t> pads(kernel.padding ? last - first : 0);
  for (int64_t row = first; kernel.padding && row < last; ++row)
    pads[row - first] = scope.parent.isPadding || input.marks(schema, row).isPadding;
  if (kernel.padding)
    padding = static_cast<const uint8_t *>(shifted(pads.data(), offset + first, 1));
  this->inputs = inputColumns.data();
  this->outputs = outputColumns.data();
  epoch = pass.epoch;
  if (kernel.draws)
    keys = static_cast<const uint64_t *>(shifted(ownKeys.data(), offset + first, sizeof(uint64_t)));

  for (int64_t row = first; input.hasFailures() && row < last; ++row)
    if (Failure failure = input.failure(row))
      results.fail(offset + row, failure);
  const Lookahead lookahead(schema, input, kernel.reads);
  int64_t strip = input.rows;
  std::optional<Stopwatch> watch;
  if (kernel.cost == Cost::Blocking) {
    strip = 1;
    watch.emplace();
  }
  input.forEachSoundRun([&](int64_t begin, int64_t end) {
    int64_t row = std::max(begin, first);
    if (row < end && lookahead.hasPayloads() && kernel.function && !watch)
      strip = lookahead.stripAt(row);
    for (int64_t expected = row; row < std::min(end, last);) {
      int64_t stop = std::min({row + strip, end, last});
      int64_t horizon = std::min(stop + kStripsAhead * strip, end);
      lookahead.expect(std::max(std::exchange(expected, horizon), stop), horizon);
      row = (kernel.function ? kernel.function(this, offset + row, offset + stop)
                             : copyRows(schema, offset + row, offset + stop)) -
            offset;
      freeScratch();
      Activity::noteProgress();
      if (row < stop) {
        results.fail(offset + row, takeFailure(describeOrigin(schema, input, row), location));
        ++row;
      }
      if (watch) {
        context.scheduler.throwIfCancelled();
        strip = std::min(2 * strip, kBlockingStripRows);
        last = watch->elapsed() > patience ? row : last;
      }
    }
  });

  for (size_t result = 0; result < lasting.size(); ++result) {
    totalLasting += lasting[result].allocated();
    if (results.payloads(result))
      results.payloads(result)->adopt(lasting[result]);
  }
  if (calls)
    calls->noteRows(last - first,
                    Results::rowBytes(kernel.results) * (last - first) + totalLasting);
  return last;
}

Failure KernelCall::takeFailure(const std::string &origin, const std::string &location) {
  Error reason = std::exchange(failureReason, std::nullopt).value_or(dataError("a kernel failed"));
  std::string place = failureLocation.empty() ? location : std::exchange(failureLocation, {});
  size_t calls = std::min(place.find('\n'), place.size());
  return makeFailure(
      {failureKind(reason),
       (origin.empty() ? "" : origin + ": ") + reason.message() + place.substr(calls),
       place.substr(0, calls), reason.cause()});
}

int64_t KernelCall::copyRows(const Schema &schema, int64_t begin, int64_t end) {
  auto cell = [&](size_t field, int64_t row) {
    return static_cast<const std::byte *>(
        shifted(inputs[field], -row, schema.columns[field].cellSize));
  };
  std::vector<size_t> tensors;
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    size_t size = schema.columns[field].cellSize;
    if (kernel.results[field].isTensor)
      tensors.push_back(field);
    else
      std::memcpy(results.dense(field) + begin * size, cell(field, begin), (end - begin) * size);
  }
  if (tensors.empty() && stringResults.empty())
    return end;
  for (int64_t row = begin; row < end; ++row) {
    for (size_t field : tensors) {
      const Type &type = kernel.results[field];
      Tensor value = type.view(cell(field, row));
      int64_t bytes = type.denseBytes(value.shape());
      void *slot = results.dense(field)
                       ? results.dense(field) + row * bytes
                       : services->allocateOutput(this, field, row, value.shape().data());
      if (!slot)
        return row;
      std::memcpy(slot, value.data(), bytes);
    }
    if (!services->endRow(this, row))
      return row;
  }
  return end;
}

} // namespace pipec::runtime
