// Chooses where and on how many rows a kernel runs. Neither changes what it computes.

#include "Core/KernelLauncher.h"

#include "Core/Activity.h"
#include "Core/KernelCall.h"
#include "Core/Messages.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <algorithm>
#include <cstring>

namespace pipec::runtime {
namespace {

/// A job this short takes less time than waking a worker does.
constexpr Seconds kInlineJob{25e-6};

Seconds guessRowTime(Cost cost) {
  return cost >= Cost::Heavy ? GrainTuner::kSlowRow : Seconds(cost == Cost::Tensor ? 20e-6 : 50e-9);
}

/// Rises at once and falls slowly.
void trackPeak(std::atomic<int64_t> &estimate, int64_t bytes) {
  int64_t previous = estimate.load();
  estimate = std::max(bytes, previous - previous / 64);
}

bool hasUnknownSize(const Type &type) {
  return !type.isStatic() || type.scalar == ScalarType::String;
}

/// A thread keeps what decoding a large image took only while the budget has room for that.
void trimCodecMemory(const Context &context) {
  auto bytes = static_cast<int64_t>(ScratchBuffer::largeBytes());
  const BufferPool &pool = *context.pool;
  if (bytes > 0 && !pool.hasRoom(bytes * context.scheduler.workerCount() + pool.budget() / 2))
    ScratchBuffer::releaseLarge();
}

} // namespace

/// Jobs update them without a lock, since a lost update does no harm.
struct KernelLauncher::Estimates {
  explicit Estimates(Cost cost)
      : time(guessRowTime(cost),
             cost == Cost::Blocking ? GrainTuner::kJob : GrainTuner::kComputeJob) {}

  GrainTuner time;
  std::atomic<int64_t> lastingRowBytes = 0;
  std::atomic<int64_t> scratchBytes = 0;
};

KernelLauncher::KernelLauncher(Scope &scope, const StagePlan &stage, KernelPlan kernel,
                               Schema schema)
    : scope(scope), context(scope.context), stage(stage), kernel(std::move(kernel)),
      schema(std::move(schema)), fixedRowBytes(Results::rowBytes(this->kernel.results)),
      estimates(context.shared<Estimates>(stage, this->kernel.cost)) {
  if (fixedRowBytes > context.pool->budget())
    throw context.pool->overBudget("one element", fixedRowBytes);
  if (this->kernel.cost == Cost::Blocking && context.plan.chunked)
    strand = stage.parallel ? &context.shared<Strand>(stage, context.scheduler.callbackLimits())
                            : &context.shared<Strand>(stage);
}

int64_t KernelLauncher::grain() const {
  // Each tensor has a cell beside its elements.
  constexpr int64_t kCellBytes = 32;
  int64_t rows = context.rowsPerChunk(fixedRowBytes + estimates.lastingRowBytes + kCellBytes);
  bool isUnforeseen = std::ranges::any_of(kernel.results, hasUnknownSize);
  if (isUnforeseen)
    rows = std::min(rows, context.rowsOfUnknownSize());
  return estimates.time.grain(strand ? std::min(rows, Strand::kMostRows) : rows,
                              isUnforeseen ? 1 : 16);
}

Traits KernelLauncher::adjust(Traits traits) const {
  traits.defers = stage.parallel || strand;
  traits.blocks |= !traits.defers;
  // Picks would make the calls of an `extern fn` out of order.
  if (kernel.cost == Cost::Blocking && !stage.parallel &&
      std::ranges::count(context.plan.externs, ExternKind::Function, &ExternPlan::kind) > 0)
    traits.isAddressable = false;
  return traits;
}

Lane KernelLauncher::chooseLane(const Chunk &input) const {
  bool isShort = estimates.time.rowTime() * input.rows < kInlineJob;
  return !stage.parallel || (isShort && input.isReady()) ? Lane::Caller : Lane::Compute;
}

void KernelLauncher::launch(const ChunkPtr &input, std::shared_ptr<Results> results, int64_t offset,
                            const Pass &pass, const ChunkPtr &output) {
  int64_t rows = input->rows;
  int64_t bytes = estimates.scratchBytes + estimates.lastingRowBytes * rows;
  auto work = [this, input, results = std::move(results), offset, pass](int64_t begin,
                                                                        int64_t end) {
    return run(*input, begin, end, *results, offset, pass);
  };
  if (strand)
    context.scheduler.submit(*strand, {&input, 1}, output, rows, std::move(work), bytes);
  else
    context.scheduler.submit(
        chooseLane(*input), {&input, 1}, output, [work = std::move(work), rows] { work(0, rows); },
        bytes);
}

int64_t KernelLauncher::run(const Chunk &input, int64_t begin, int64_t end, Results &results,
                            int64_t offset, const Pass &pass) {
  Activity activity(context, &stage, Activity::Kind::Kernel);
  Stopwatch watch;
  KernelCall call(scope, kernel, results, estimates.scratchBytes);
  end = call.runRows(schema, input, begin, end, offset, pass, stage.location,
                     strand ? Strand::kLongestJob : Seconds::max());
  int64_t rows = std::max<int64_t>(end - begin, 1);
  trackPeak(estimates.scratchBytes, call.scratchBytes());
  trackPeak(estimates.lastingRowBytes, call.lastingBytes() / rows);
  estimates.time.record(rows, watch.elapsed());
  ++context.counters.tasks;
  trimCodecMemory(context);
  return end;
}

void runSetup(Scope &scope, const SetupPlan &setup, const std::string &location) {
  BufferPool &pool = *scope.context.pool;
  const KernelPlan &kernel = setup.kernel;
  const Schema schema;
  ChunkPtr input = Chunk::allocate(pool, schema, 1);
  ChunkPtr output = Chunk::like(*input);
  ChunkResults results(pool, kernel.results, *output);
  auto compute = [&] {
    Activity activity(scope.context, nullptr, Activity::Kind::Kernel);
    KernelCall(scope, kernel, results, 0)
        .run(schema, *input, 0, {.attempt = ChunkLimit::kOnlyAttempt}, location);
  };
  if (kernel.cost == Cost::Blocking)
    runApart(scope.context, compute);
  else
    compute();
  if (Failure failure = output->failure(0))
    throw Error(*failure);
  for (size_t result = 0; result < kernel.results.size(); ++result) {
    output->columns.push_back(results.column(result));
    scope.values.set(setup.values[result], kernel.results[result], output->columns.back().cells());
  }
  scope.keep(output);
}

} // namespace pipec::runtime
