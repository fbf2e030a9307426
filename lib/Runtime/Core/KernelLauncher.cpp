// Chooses where and on how many rows a kernel runs. Neither changes what it computes.

#include "Core/KernelLauncher.h"

#include "Core/KernelCall.h"
#include "Core/Messages.h"

#include <algorithm>
#include <chrono>
#include <cstring>

namespace pipec::runtime {
namespace {

constexpr double kJobNanoseconds = 500e3;
/// A job this short takes less time than waking a worker does.
constexpr double kInlineNanoseconds = 25e3;
/// The weight of one job in the estimate of time.
constexpr double kSmoothing = 0.25;

double guessNanoseconds(Cost cost) {
  return cost >= Cost::Heavy ? 1e6 : cost == Cost::Tensor ? 20e3 : 50;
}

/// Rises at once and falls slowly.
void trackPeak(std::atomic<int64_t> &estimate, int64_t bytes) {
  int64_t previous = estimate.load();
  estimate = std::max(bytes, previous - previous / 64);
}

bool hasUnknownSize(const Type &type) {
  return !type.isStatic() || type.scalar == ScalarType::String;
}

} // namespace

KernelLauncher::KernelLauncher(Scope &scope, const StagePlan &stage, KernelPlan kernel,
                               Schema schema)
    : scope(scope), context(scope.context), stage(stage), kernel(std::move(kernel)),
      schema(std::move(schema)), fixedRowBytes(Results::rowBytes(this->kernel.results)),
      rowNanoseconds(guessNanoseconds(this->kernel.cost)) {
  if (fixedRowBytes > context.pool->budget())
    throw dataError("one element {}", context.pool->describeExcess(fixedRowBytes));
}

int64_t KernelLauncher::grain() const {
  // Each tensor has a cell beside its elements.
  constexpr int64_t kCellBytes = 32;
  int64_t rows = context.rowsPerChunk(fixedRowBytes + lastingRowBytes + kCellBytes);
  // Jobs grow with what has been measured, since the first guess may be far too low.
  int64_t growth = std::ranges::any_of(kernel.results, hasUnknownSize) ? 1 : 16;
  rows = std::min(rows, growth * (1 + measuredRows.load()));
  return static_cast<int64_t>(
      std::clamp(kJobNanoseconds / rowNanoseconds, 1.0, static_cast<double>(rows)));
}

Lane KernelLauncher::chooseLane(const Chunk &input) const {
  bool isShort = rowNanoseconds * static_cast<double>(input.rows) < kInlineNanoseconds;
  return !stage.parallel || (isShort && input.isReady()) ? Lane::Caller : Lane::Compute;
}

void KernelLauncher::launch(const ChunkPtr &input, std::shared_ptr<Results> results, int64_t offset,
                            const Pass &pass, const ChunkPtr &output) {
  context.scheduler.submit(
      chooseLane(*input), {&input, 1}, output,
      [this, input, results = std::move(results), offset, pass] {
        run(*input, *results, offset, pass);
      },
      scratchBytes + lastingRowBytes * input->rows);
}

void KernelLauncher::run(const Chunk &input, Results &results, int64_t offset, const Pass &pass) {
  auto start = std::chrono::steady_clock::now();
  KernelCall call(scope, kernel, results, scratchBytes);
  call.run(schema, input, offset, pass, stage.location);
  std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;

  double sample = std::max(elapsed.count(), 1.0) / static_cast<double>(input.rows);
  double previous = rowNanoseconds;
  // A job that lost its core for a while must not shrink the next ones to nothing.
  rowNanoseconds = measuredRows == 0
                       ? sample
                       : previous + kSmoothing * (std::min(sample, 4 * previous) - previous);
  trackPeak(scratchBytes, call.scratchBytes());
  trackPeak(lastingRowBytes, call.lastingBytes() / input.rows);
  measuredRows += input.rows;
  ++context.counters.tasks;
}

void runSetup(Scope &scope, const SetupPlan &setup, const std::string &location,
              const SetupInput *element) {
  BufferPool &pool = *scope.context.pool;
  const KernelPlan &kernel = setup.kernel;
  // The row has the parent's identity, and takes its other marks from the scope.
  const Schema none;
  const Schema &given = element ? element->schema : none;
  Schema schema({given.fields().begin(), given.fields().end()}, {.identity = true},
                given.origins());
  ChunkPtr input = Chunk::allocate(pool, schema, 1);
  *input->identities(schema) = scope.parent.identity;
  auto copyCell = [&](size_t from, size_t to) {
    std::memcpy(input->cell(schema, to, 0), element->chunk->cell(given, from, element->row),
                schema.columns[to].cellSize);
  };
  for (size_t field = 0; field < schema.fieldCount; ++field)
    copyCell(field, field);
  for (size_t origin = 0; origin < schema.origins().size(); ++origin)
    copyCell(given.firstOrigin() + origin, schema.firstOrigin() + origin);

  ChunkPtr output = Chunk::like(*input);
  ChunkResults results(pool, kernel.results, *output);
  KernelCall(scope, kernel, results, 0)
      .run(schema, *input, 0, element ? element->pass : Pass(), location);
  if (Failure failure = output->failure(0))
    throw Error(*failure);
  for (size_t result = 0; result < kernel.results.size(); ++result) {
    output->columns.push_back(results.column(result));
    scope.values.set(setup.values[result], kernel.results[result], output->columns.back().cells());
  }
  scope.keep(output);
}

} // namespace pipec::runtime
