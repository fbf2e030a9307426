// The operator `prefetch`: a thread that pulls ahead, across the end of an epoch too.
//
// Pulling only launches jobs, so the queue holds chunks that are not ready yet. It is the window
// within which all the work upstream runs in parallel.

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Metering/Ledger.h"
#include "Core/Rows.h"
#include "Core/Threads.h"
#include "Stages/Stages.h"

#include <deque>
#include <pthread.h>
#include <utility>

namespace pipec::runtime {
namespace {

struct Position {
  Pass pass;
  int64_t row = 0;

  bool operator==(const Position &) const = default;
};

class Prefetch final : public Stage {
public:
  Prefetch(Context &context, StagePtr rows, PrefetchOptions options)
      : context(context), input(std::move(rows)), options(options), inputGrain(input->grain()),
        tuner(context.scheduler.workerCount(), context.pool->budget()),
        onCancel(context.scheduler.cancellation(), [this] { stop(); }) {
    outputSchema = input->schema();
    outputTraits = input->traits();
    if (Account *opening = context.recorder ? Charge::current() : nullptr)
      meter = &opening->meter;
  }

  ~Prefetch() override {
    stop();
    if (producer.joinable())
      producer.join();
  }

  ChunkPtr pull(const Request &request) override {
    // Picks cannot be foreseen, and whoever makes them runs ahead instead.
    if (request.picks) {
      restIfHeld();
      std::lock_guard pulling(inputMutex);
      return input->pull(request);
    }
    Lock lock(mutex);
    seek({request.pass, request.start});
    std::vector<RowTransfer> transfers;
    ChunkPtr ending;
    int64_t rows = 0;
    while (rows < request.count && !ending) {
      ChunkPtr chunk = awaitFront(lock);
      int64_t count = std::min(request.count - rows, chunk->rows - frontRow);
      if (count > 0)
        transfers.push_back({chunk, frontRow, rows, count});
      rows += count;
      frontRow += count;
      consumed.row += count;
      if (chunk->isLast && rows < request.count)
        ending = chunk;
      if (ending || (frontRow == chunk->rows && !chunk->isLast))
        pop();
      wasIdle.reset();
    }
    lock.unlock();

    if (transfers.size() == 1 && transfers[0].from->rows == rows &&
        transfers[0].from->isLast == (ending != nullptr))
      return transfers[0].from;
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), rows);
    if (ending)
      output->endLike(*ending);
    transferRows(context, schema(), std::move(transfers), output);
    return output;
  }

  ChunkPtr pullSome(const Pass &pass, int64_t start) override {
    Lock lock(mutex);
    seek({pass, start});
    ChunkPtr chunk = awaitFront(lock);
    if (int64_t rest = chunk->rows - frontRow; frontRow > 0) {
      lock.unlock();
      return pull({pass, start, rest + chunk->isLast});
    }
    if (options.delivers) {
      lock.unlock();
      if (!chunk->isReady()) {
        Stopwatch watch;
        context.scheduler.waitUntilReady(*chunk);
        take.waited += watch.elapsed();
      }
      chunk->leaveBudget();
      lock.lock();
    }
    consumed.row += chunk->rows;
    pop();
    return chunk;
  }

  bool awaitSome(const Pass &pass, int64_t start,
                 std::chrono::steady_clock::time_point deadline) override {
    Lock lock(mutex);
    seek({pass, start});
    if (!queue.empty() && queue.front().chunk->isReady())
      return true;
    noteArrival();
    Pause pause(Pause::For::Input);
    Stopwatch watch;
    bool isReady = pushed.wait_until(lock, deadline, [&] { return !queue.empty() || isStopped; });
    if (!queue.empty()) {
      ChunkPtr chunk = queue.front().chunk;
      lock.unlock();
      isReady = context.scheduler.waitUntilReady(*chunk, deadline);
    }
    take.waited += watch.elapsed();
    return isReady;
  }

  void prepare(const Pass &pass) override {
    Lock lock(mutex);
    seek({pass, 0});
  }

  /// The producer may be at work on a pass that was left, so this must not wait for it.
  std::optional<HeldRows> findHeldRows() override {
    Lock lock(mutex);
    wouldPick = true;
    return heldRows;
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    input->collect(pass, position, hints);
  }

  int64_t grain() const override {
    if (!producer.joinable())
      return input->grain();
    if (!traits().blocks || options.keepsGrain)
      return inputGrain;
    // To ask for rows that are still being read would hold back those that are there.
    Lock lock(mutex);
    // An input of `concatenate` that awaits its turn must not make the chunks of the others small.
    if (consumed.row <= 0)
      return inputGrain;
    return queue.empty() ? 1 : std::max<int64_t>(1, queue.front().chunk->rows - frontRow);
  }

private:
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    Position start;
    ChunkPtr chunk;
  };

  void stop() {
    Lock lock(mutex);
    isStopped = true;
    wanted.notify_one();
    pushed.notify_one();
  }

  /// Drops what was prepared, and prepares no more before the next `seek`.
  void restIfHeld() {
    Lock lock(mutex);
    if (!heldRows)
      return;
    queue.clear();
    isHalted = true;
    consumed.row = -1;
    ++generation;
  }

  /// Which pass follows one is known only once that one has been asked for.
  void leaveEndedPass() {
    if (hasEnded && produced.pass == asked) {
      produced = {asked.following(), 0};
      hasEnded = false;
    }
  }

  /// Keeps what was prepared for the position, and discards the rest.
  void seek(Position position) {
    // The producer may have slept through the whole of a pass that it had prepared.
    leaveEndedPass();
    if (position != consumed) {
      while (!queue.empty() && queue.front().start != position)
        queue.pop_front();
      if (queue.empty() && (produced != position || isHalted || hasEnded)) {
        produced = position;
        isHalted = hasEnded = false;
        ++generation;
      }
      consumed = position;
      frontRow = 0;
      wanted.notify_one();
    }
    if (std::exchange(asked, position.pass) != position.pass)
      wanted.notify_one();
    if (!producer.joinable())
      producer = startThread(context.scheduler, [this] { produce(); });
  }

  /// The tuner and the profiler ask how the consumer found the queue, before it waited.
  void noteArrival() {
    if (wasIdle.has_value())
      return;
    wasIdle = !queue.empty() && !context.scheduler.hasBacklog();
    if (!meter)
      return;
    int64_t rows = -frontRow, readyRows = -frontRow;
    for (const Entry &entry : queue) {
      rows += entry.chunk->rows;
      readyRows += entry.chunk->isReady() ? entry.chunk->rows : 0;
    }
    ++meter->takes;
    meter->queuedRows += rows;
    meter->readyRows += std::max<int64_t>(readyRows, 0);
  }

  ChunkPtr awaitFront(Lock &lock) {
    // A chunk that was given unready, and is ready now, has been waited for downstream.
    if (givenUnready) {
      if (ChunkPtr given = givenUnready->lock(); !given || given->isReady())
        take.waited += sinceTake.elapsed();
      givenUnready.reset();
    }
    noteArrival();
    if (queue.empty()) {
      Pause pause(Pause::For::Input);
      Stopwatch watch;
      pushed.wait(lock, [&] { return !queue.empty() || isStopped; });
      take.waited += watch.elapsed();
    }
    context.scheduler.throwIfCancelled();
    return queue.front().chunk;
  }

  void pop() {
    const Chunk &chunk = *queue.front().chunk;
    // The forecast of the next pass may have changed, so `seek` checks what was prepared.
    if (chunk.isLast)
      consumed.row = -1;
    if (!chunk.isReady())
      givenUnready = queue.front().chunk;
    queue.pop_front();
    frontRow = 0;
    int64_t depth = tuner.earnedDepth();
    take.heldBackAt = std::exchange(wasIdle, {}).value_or(false) ? heldChunks : 0;
    take.elapsed = std::exchange(sinceTake, {}).elapsed();
    tuner.record(std::exchange(take, {}));
    if (std::ssize(queue) <= resumeSize || tuner.earnedDepth() > depth) {
      heldChunks = 0;
      wanted.notify_one();
    }
  }

  bool mayPrepare(const Pass &pass) const {
    if (pass == asked || pass != asked.following())
      return pass == asked;
    return pass.epoch == asked.epoch ||
           (options.crossesEpochs && pass.epoch < context.options.epochs.value_or(INT64_MAX));
  }

  bool hasRoom() {
    DepthTuner::Contents contents;
    int64_t rows = 0;
    for (const Entry &entry : queue) {
      int64_t size = entry.chunk->bytes();
      contents.chunks += entry.chunk->rows > 0;
      rows += entry.chunk->rows;
      contents.bytes += size;
      contents.largest = std::max(contents.largest, size);
    }
    if (contents.chunks == 0)
      return true;
    // The next chunk is likely to be as large, and its jobs need room too.
    if (!context.pool->hasRoom(2 * contents.largest))
      return false;
    if (rows < options.depth ||
        (options.deepens ? tuner.hasRoom(contents) : contents.chunks < DepthTuner::kFewestChunks))
      return true;
    heldChunks = contents.chunks;
    return false;
  }

  void produce() {
    pthread_setname_np(pthread_self(), "pipec-pull");
    Lock lock(mutex);
    while (!isStopped) {
      leaveEndedPass();
      if (isHalted || hasEnded || !mayPrepare(produced.pass) || !hasRoom()) {
        // Sleeps until there is room for several chunks, unless few are queued.
        int64_t size = std::ssize(queue);
        resumeSize = options.depth > 0 ? size : std::max(size / 2, DepthTuner::kFewestChunks - 1);
        wanted.wait(lock);
        heldChunks = 0;
        continue;
      }
      Position position = {produced.pass == asked ? asked : produced.pass, produced.row};
      int64_t startedIn = generation;
      lock.unlock();
      ChunkPtr chunk = pullInput(position);
      lock.lock();
      if (generation != startedIn)
        continue;
      if (!chunk) {
        isHalted = produced.pass != asked;
        continue;
      }
      isHalted = chunk->breakage != nullptr;
      produced.row += chunk->rows;
      hasEnded = chunk->isLast && !isHalted;
      queue.push_back({position, std::move(chunk)});
      pushed.notify_one();
    }
  }

  /// Whether the input holds its rows, and the consumer will hear of that before it begins `pass`.
  bool willBePicked(const Pass &pass) {
    if (!wouldPick)
      return false;
    std::optional<HeldRows> held = input->findHeldRows();
    Lock lock(mutex);
    heldRows = held;
    return held && pass != asked;
  }

  /// Null for a pass that needs no preparing.
  ChunkPtr pullInput(Position position) {
    try {
      Activity activity(context, nullptr);
      std::lock_guard pulling(inputMutex);
      if (position.row == 0 && willBePicked(position.pass))
        return nullptr;
      ChunkPtr chunk = input->pullSome(position.pass, position.row);
      inputGrain = input->grain();
      return chunk;
    } catch (...) {
      return Chunk::end(makeFailure(currentError()));
    }
  }

  Context &context;
  const StagePtr input;
  const PrefetchOptions options;
  std::atomic<int64_t> inputGrain;
  /// The consumer has asked for held rows.
  std::atomic<bool> wouldPick = false;
  std::mutex inputMutex; ///< Is held while pulling.
  std::thread producer;
  /// Of the stage that made it, if the loader is profiled.
  Meter *meter = nullptr;

  // Only the consumer uses these.
  DepthTuner::Take take;
  Stopwatch sinceTake;
  /// Whether it found the front chunk queued, and threads free for more.
  std::optional<bool> wasIdle;
  std::optional<std::weak_ptr<Chunk>> givenUnready;

  mutable std::mutex mutex; ///< Guards what follows.
  DepthTuner tuner;
  /// What the queue held when its depth stopped the producer, until that is woken.
  int64_t heldChunks = 0;
  std::condition_variable pushed, wanted;
  std::optional<HeldRows> heldRows; ///< As the producer found them when it began a pass.
  std::deque<Entry> queue;
  int64_t frontRow = 0; ///< How much of the first chunk has been given.
  Position consumed, produced;
  Pass asked;
  int64_t generation = 0; ///< Grows when the chunk being pulled is no longer wanted.
  int64_t resumeSize = 0;
  bool isHalted = false; ///< Until a `seek`: the stream broke off, or its rows are picked.
  bool hasEnded = false; ///< The pass of `produced` has.
  bool isStopped = false;

  std::stop_callback<std::function<void()>> onCancel;
};

} // namespace

StagePtr makePrefetch(Context &context, StagePtr input, PrefetchOptions options) {
  return std::make_unique<Prefetch>(context, std::move(input), options);
}

} // namespace pipec::runtime
