// Delivers the rows of the last stage in order, and raises a failure when it reaches it.

#include "pipec/Runtime/Loader.h"

#include "Api/Delivery.h"
#include "Api/Resumer.h"
#include "Core/Machine.h"
#include "Core/Messages.h"
#include "Core/Metering/Recorder.h"
#include "Core/OperatorTable.h"
#include "Core/Watchdog.h"
#include "Cuda/Lease.h"
#include "Operators/Pipeline.h"
#include "Stages/Part.h"
#include "pipec/Runtime/Profile.h"

#include <chrono>
#include <malloc.h>
#include <utility>

namespace pipec {

using namespace runtime;

namespace {

using Clock = std::chrono::steady_clock;

/// A longer one could overflow the clock.
constexpr Seconds kLongestWait = std::chrono::years(100);

/// Only the consumer writes the counter, so it needs no locked instruction.
template <typename Number>
void add(std::atomic<Number> &counter, Number amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

/// A batch stage writes memory of its own.
bool mayPointIntoLoader(const PipelinePlan &plan) {
  const StagePlan *stage = &plan.stages.back();
  while (stage->name == "prefetch")
    stage = &plan.stages[stage->inputs[0]];
  return stage->name != "batch";
}

/// Opening reads files and calls externs, so it may stall too.
StagePtr openWatched(Scope &scope, Demand demand = {}) {
  Context &context = scope.context;
  Watchdog::Wait wait(*context.watchdog);
  Activity activity(context, nullptr, Activity::Kind::Opening);
  try {
    return openPipeline(scope, demand);
  } catch (...) {
    context.scheduler.throwIfCancelled();
    throw currentError();
  }
}

} // namespace

class Loader::Impl {
public:
  Impl(const std::shared_ptr<const Program> &program, const PipelinePlan &plan,
       LoaderOptions options)
      : format(std::make_shared<OutputFormat>(OutputFormat{program, &plan.info})),
        context(plan, std::move(options)), scope(context), root(openWatched(scope)),
        hasOwnThread(plan.stages.back().name == "prefetch") {
    for (const ColumnSpec &field : root->schema().fields())
      format->types.push_back(field.type);
    if (mayPointIntoLoader(plan))
      format->lasting = context.lasting;
    if (context.recorder)
      context.recorder->noteOpened([this] { return stats(); });
  }

  /// Jobs refer to the stages, so they end first.
  ~Impl() {
    context.scheduler.cancel();
    context.scheduler.drain();
  }

  /// Stops the work, and says whether it has ended. If not, a thread frees the loader when it does.
  bool stopOrLeave() noexcept {
    if (context.recorder)
      context.recorder->finish();
    context.scheduler.cancel();
    if (context.watchdog->awaitQuiet())
      return true;
    context.silence();
    context.watchdog->stop();
    context.pool->close();
    freeLater();
    return false;
  }

  bool isInForkedChild() const { return forkDepth() != createdAtDepth; }

  void refuseForkedChild() const {
    if (isInForkedChild())
      throw usageError("a loader cannot be used in the child of a fork");
  }

  std::optional<Batch> next() {
    refuseForkedChild();
    hasStarted = true;
    isResuming = false;
    context.scheduler.throwIfCancelled();
    while (mustPull()) {
      pull();
      // Whatever else went wrong then follows from the stop.
      context.scheduler.throwIfCancelled();
    }
    if (!failure)
      failure = current ? current->chunk->failure(row) : breakage;
    if (failure)
      throw Error(*failure);
    if (!current) {
      add(skipped, skipsAtEnd);
      setEpoch(pass.epoch + 1);
      if (context.recorder)
        context.recorder->endPass();
      return std::nullopt;
    }
    if (root->schema().marks.skips)
      add(skipped, current->chunk->marks(root->schema(), row).skips);
    // With its last row the chunk is let go, so that dropping the batch frees it.
    bool isLastRow = row + 1 == current->chunk->rows;
    deliveredRows = ownPart().position(pulledRows - current->chunk->rows + row) + 1;
    Batch batch(isLastRow ? std::exchange(current, nullptr) : current, row++);
    add(outputs, int64_t{1});
    add(samples, batch.samples());
    return batch;
  }

  bool waitFor(Seconds timeout) {
    refuseForkedChild();
    if (!mustPull())
      return true;
    // Work that the consumer's own thread did could not be left at the deadline.
    if (!std::exchange(hasOwnThread, true))
      root = makePrefetch(context, std::move(root),
                          {.crossesEpochs = false, .delivers = true, .deepens = false});
    auto deadline =
        std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(
                                               std::clamp(timeout, Seconds(0), kLongestWait));
    while (mustPull()) {
      if (!awaitSome(deadline))
        return false;
      if (!failure)
        pull();
    }
    return true;
  }

  void setEpoch(int64_t epoch) { moveTo({{epoch}}); }

  void moveTo(const Progress &progress) {
    int attempt = pass.attempt;
    pass = progress.pass;
    pass.attempt = attempt;
    deliveredRows = progress.outputs;
    pulledRows = ownPart().countBefore(deliveredRows);
    // The end of an epoch need not be found by replaying it.
    hasPulledLast = pulledRows > 0 && pulledRows == root->traits().length;
    hasStarted = isResuming = false;
    skipsAtEnd = 0;
    current = nullptr;
    failure = breakage = nullptr;
  }

  bool isMidEpoch() const { return !failure && hasStarted; }

  /// Describing the data takes time, so it is done once, and only if there is a state.
  const Resumer &resumer() {
    refuseForkedChild();
    if (!lazyResumer || !lazyResumer->knowsContent()) {
      Watchdog::Wait wait(*context.watchdog);
      Activity activity(context, nullptr);
      lazyResumer.emplace(scope, *root);
    }
    return *lazyResumer;
  }

  std::optional<int64_t> knownLength() {
    return context.options.parts > 1 ? wholeLength(context) : root->traits().length;
  }

  std::optional<int64_t> length() {
    if (knownLength() || context.options.parts > 1)
      return knownLength();
    if (!countedLength)
      countedLength = countOutputs();
    return *countedLength;
  }

  LoaderStats stats() const;

  const int createdAtDepth = forkDepth();
  const std::shared_ptr<OutputFormat> format;
  Context context;
  Scope scope;
  StagePtr root;
  Pass pass;
  int64_t deliveredRows = 0; ///< Counts those of other parts too.
  bool isResuming = false;   ///< A state has been loaded, and `next` not yet called.
  std::atomic<int64_t> outputs = 0, samples = 0, skipped = 0;
  std::atomic<double> waitSeconds = 0;

private:
  /// With no thread to spare, it is never freed.
  void freeLater() noexcept {
    try {
      std::thread([this] { delete this; }).detach();
    } catch (const std::exception &) {
      return;
    }
  }

  Part ownPart() const { return {context.options.part, context.options.parts}; }
  bool mustPull() const { return !failure && !current && !hasPulledLast; }

  /// A sequential pass streams its files. The same pipeline, opened to address them, has a length.
  std::optional<int64_t> countOutputs() const {
    if (std::ranges::none_of(context.plan.stages, [](const StagePlan &stage) {
          return factsOf(stage.name).has(OperatorFacts::Indexes);
        }))
      return std::nullopt;
    refuseForkedChild();
    LoaderOptions options = context.options;
    options.onWarning = [](const std::string &) {};
    options.profile = false;
    Context counting(context.plan, std::move(options), context.workingFolder);
    std::stop_callback onCancel(context.scheduler.cancellation(),
                                [&] { counting.scheduler.cancel(); });
    Scope countingScope(counting);
    return openWatched(countingScope, {.addressing = Addressing::Useful})->traits().length;
  }

  Clock::time_point beginWait() {
    Clock::time_point start = Clock::now();
    if (context.recorder)
      context.recorder->beginWait(toNanos(start));
    return start;
  }

  void endWait(Clock::time_point start) {
    Clock::time_point end = Clock::now();
    add(waitSeconds, Seconds(end - start).count());
    if (context.recorder)
      context.recorder->endWait(toNanos(end), outputs > 0);
  }

  /// The demand outlasts a wait that ends early, since the caller will ask again.
  bool awaitSome(std::chrono::steady_clock::time_point deadline) {
    Watchdog::Wait wait(*context.watchdog);
    context.scheduler.setDemand(true);
    Clock::time_point start = beginWait();
    bool isReady = true;
    try {
      isReady = root->awaitSome(pass, pulledRows, deadline);
    } catch (...) {
      failure = makeFailure(currentError());
    }
    endWait(start);
    return isReady;
  }

  /// Begins a new attempt if the fault may be that of a chunk that was given up.
  bool triesAgain(const Failure &fault) {
    if (!fault || fault->kind() != ErrorKind::Memory ||
        !context.chunkLimit.wasOverrunIn(pass.attempt))
      return false;
    ++pass.attempt;
    return true;
  }

  bool triesAgain(const Chunk &chunk) {
    for (int64_t at = 0; at < chunk.rows && chunk.hasFailures(); ++at)
      if (triesAgain(chunk.failure(at)))
        return true;
    return false;
  }

  void take(ChunkPtr chunk) {
    chunk->leaveBudget();
    if (chunk->lease && !chunk->failure(0))
      chunk->lease->useOn(static_cast<cuda::Stream>(context.options.stream));
    pulledRows += chunk->rows;
    hasPulledLast = chunk->isLast;
    breakage = chunk->breakage;
    skipsAtEnd = chunk->skipsAtEnd;
    row = 0;
    if (chunk->rows > 0)
      current = std::make_shared<Delivery>(format, std::move(chunk));
  }

  void pull() {
    Watchdog::Wait wait(*context.watchdog);
    context.scheduler.setDemand(true);
    Clock::time_point start = beginWait();
    try {
      ChunkPtr chunk = root->pullSome(pass, pulledRows);
      context.scheduler.waitUntilReady(*chunk);
      if (!triesAgain(chunk->breakage) && !triesAgain(*chunk))
        take(std::move(chunk));
    } catch (...) {
      if (Failure thrown = makeFailure(currentError()); !triesAgain(thrown))
        failure = thrown;
    }
    context.scheduler.setDemand(false);
    context.watchdog->noteDelivery();
    endWait(start);
  }

  bool hasOwnThread;
  std::shared_ptr<const Delivery> current;
  int64_t row = 0;
  int64_t pulledRows = 0;
  int64_t skipsAtEnd = 0;
  bool hasPulledLast = false;
  bool hasStarted = false; ///< `next` has been called since the last move.
  std::optional<Resumer> lazyResumer;
  std::optional<std::optional<int64_t>> countedLength;
  Failure breakage; ///< Follows the current chunk.
  Failure failure;  ///< Has been reached.
};

Loader::Loader(const Artifact &artifact, LoaderOptions options) {
  const PipelinePlan &plan = artifact.program->plan(options.pipeline);
  impl = std::make_unique<Impl>(artifact.program, plan, std::move(options));
}

Loader::Loader(Loader &&) noexcept = default;

Loader &Loader::operator=(Loader &&other) noexcept {
  Loader taken(std::move(other));
  impl.swap(taken.impl);
  return *this;
}

Loader::~Loader() {
  // The child of a fork has no threads to join, and their locks may be held for good.
  if (impl && (impl->isInForkedChild() || !impl->stopOrLeave()))
    std::ignore = impl.release();
  if (!impl)
    return;
  impl.reset();
  // glibc keeps what each thread has freed, and the next loader's threads would add their own.
  malloc_trim(0);
}

std::optional<Batch> Loader::next() { return impl->next(); }

bool Loader::waitFor(std::chrono::duration<double> timeout) { return impl->waitFor(timeout); }

void Loader::startPass() {
  if (impl->isMidEpoch())
    impl->setEpoch(impl->pass.epoch + 1);
}

Loader::Iterator Loader::begin() {
  startPass();
  return Iterator(*this);
}

int64_t Loader::epoch() const { return impl->pass.epoch; }

void Loader::setEpoch(int64_t epoch) {
  if (epoch < 0 || epoch > kLastEpoch)
    throw usageError("the epoch must be from 0 to {}, but is {}", kLastEpoch, epoch);
  // A training loop that names each epoch must not undo the state that it has just loaded.
  if (!impl->isResuming || epoch != impl->pass.epoch)
    impl->setEpoch(epoch);
}

std::string Loader::saveState() const {
  return impl->resumer().save({impl->pass, impl->deliveredRows});
}

void Loader::loadState(std::string_view state) {
  impl->moveTo(impl->resumer().load(state));
  impl->isResuming = true;
}

std::optional<int64_t> Loader::length() const { return impl->length(); }
std::optional<int64_t> Loader::knownLength() const { return impl->knownLength(); }
const std::vector<std::string> &Loader::classes() const { return impl->context.classes; }
const PipelineInfo &Loader::pipeline() const { return impl->context.plan.info; }
int Loader::threads() const { return *impl->context.options.threads; }
int Loader::rank() const { return *impl->context.options.rank; }
int Loader::world() const { return *impl->context.options.world; }
std::optional<int> Loader::device() const { return impl->context.device; }

void Loader::cancel() {
  if (!impl->isInForkedChild())
    impl->context.scheduler.cancel();
}

LoaderStats Loader::stats() const { return impl->stats(); }

Profiler Loader::profiler() const {
  if (!impl->context.recorder)
    throw usageError("the loader is not profiled; set its option 'profile' when making it");
  return Profiler(impl->context.recorder);
}

LoaderStats Loader::Impl::stats() const {
  const Counters &counters = context.counters;
  return {.outputs = outputs,
          .samples = samples,
          .skipped = skipped,
          .decodes = counters.decodes,
          .decodedPixels = counters.decodedPixels,
          .filesRead = counters.filesRead,
          .bytesRead = counters.bytesRead,
          .cacheHits = counters.cacheHits,
          .cacheMisses = counters.cacheMisses,
          .cacheBytes = counters.cacheBytes,
          .diskCacheHits = counters.diskCacheHits,
          .externCalls = counters.externCalls,
          .tasks = counters.tasks,
          .bufferAllocations = context.pool->systemAllocations(),
          .peakBufferBytes = context.pool->peak(),
          .deviceBytes = counters.deviceBytes,
          .stagedBytes = counters.stagedBytes,
          .launches = counters.launches,
          .deviceAllocations = counters.deviceAllocations,
          .consumerWaitSeconds = waitSeconds};
}

} // namespace pipec
