// Runs the jobs that fill chunks, oldest first, with computing and waiting kept apart.

#ifndef PIPEC_RUNTIME_CORE_SCHEDULER_H
#define PIPEC_RUNTIME_CORE_SCHEDULER_H

#include "Core/Chunk.h"
#include "Core/Strand.h"

#include <condition_variable>
#include <stop_token>
#include <thread>

namespace pipec::runtime {

class Recorder;

enum class Lane {
  Caller,    ///< The submitting thread waits for the inputs, and runs the job.
  Immediate, ///< A short job, run by whichever thread makes its inputs ready.
  Compute,   ///< A TBB worker.
  Read,      ///< A thread that may block.
};

/// A job never waits for another: it starts only once its inputs are ready, and they were submitted
/// before it. So all that is submitted finishes, and a thread that waits for a job or for room
/// cannot deadlock.
class Scheduler {
public:
  /// `recorder` may be null.
  Scheduler(int threads, BufferPool &pool, const Recorder *recorder);
  ~Scheduler();

  /// `output` is ready when all its jobs are done. If `work` throws, all its rows fail. Waits while
  /// enough is in flight, or the `bytes` that the job is likely to allocate do not fit.
  void submit(Lane lane, std::span<const ChunkPtr> inputs, const ChunkPtr &output,
              std::function<void()> work, int64_t bytes = 0);

  /// The same for `rows` rows that may block, on threads that do not compute.
  void submit(Strand &strand, std::span<const ChunkPtr> inputs, const ChunkPtr &output,
              int64_t rows, RowWork work, int64_t bytes = 0);
  /// For a strand of callbacks that may run at once.
  WidthTuner::Limits callbackLimits() const;
  /// The threads that compute, which are no more than the cores.
  int workerCount() const { return threads; }

  /// Whether some job computes or lacks a thread, so that submitting more would gain little.
  bool hasBacklog() const { return queuedJobs.load(std::memory_order_relaxed) > 0; }

  /// Waits until `bytes` fit the budget, or no job is left that could free any.
  void makeRoom(int64_t bytes);

  void waitUntilReady(Chunk &chunk);
  /// Whether the chunk was ready, or the scheduler cancelled, before the deadline.
  bool waitUntilReady(Chunk &chunk, std::chrono::steady_clock::time_point deadline);

  /// Jobs that have not started fail. Those above that wait without a deadline then throw.
  void cancel() { stopWith(cancelled); }
  /// The same, but they throw `reason`. The first reason holds.
  void stopWith(const Failure &reason);
  /// For a fault that has no row to fail. It works with no memory left.
  void stopWithCurrentError() noexcept;
  void throwIfCancelled() const;
  std::stop_token cancellation() const { return stop.get_token(); }

  /// Says whether the consumer wants an output. Rows may turn out far larger than was foreseen, and
  /// while the pool is well over its budget, jobs start only on demand and one at a time.
  void setDemand(bool isWanted);

  /// Waits for the jobs in flight.
  void drain();

private:
  class Workers;
  using Lock = std::unique_lock<std::mutex>;

  void add(std::unique_ptr<Job> owned, std::span<const ChunkPtr> inputs);
  void reserveQueues(const Job &job, int64_t more);
  void count(Job &job);
  void admit(Lock &lock, int64_t bytes);
  int64_t flightLimit() const;
  template <typename Wait>
  bool await(const Chunk &chunk, Wait wait);
  void attempt(const std::function<void()> &work, Chunk &output);
  void run(Lock &lock, Job *job);
  void leaveStrand(Job &job, const WidthTuner::Job &measured);
  void shareOut(const Job &job);
  void enqueue(Job *job);
  void dispatch(Strand &strand);
  bool mayStart(const JobQueue &queue);
  Job *take(JobQueue &queue);
  int findThreads(int wanted);
  void wakeThreads(Lock &lock);
  void compute();
  void serve();

  const int threadsAskedFor;
  const int threads;
  BufferPool &pool;
  const Recorder *const recorder;
  std::stop_source stop;
  const Failure cancelled, outOfMemory;
  /// Is set once, before the stop is requested.
  Failure stopReason;
  std::atomic<bool> hasDemand = true, isHolding = false;
  std::unique_ptr<Workers> workers;

  std::mutex mutex; ///< Guards what follows.
  std::condition_variable chunkReady, roomMade, threadWanted, allDone;
  /// One entry for each thread that waits on `chunkReady`.
  std::vector<const Chunk *> awaited;
  JobQueue computeQueue;
  Strand reads;
  /// Jobs that their strands have let start.
  JobQueue dueQueue;
  /// The sum of the widths of the strands that have jobs.
  int64_t strandWidths = 0;
  std::atomic<int64_t> queuedJobs = 0;
  int64_t submitted = 0, finished = 0;
  int64_t reservedBytes = 0;
  int waitingForSlots = 0, waitingForBytes = 0;
  int activeWorkers = 0;
  int runningJobs = 0; ///< But for those that only wait: callbacks and remote reads.
  std::vector<std::thread> blockingThreads;
  int activeThreads = 0; ///< Counts those that have been called but have not yet woken.
  int calledThreads = 0;
  bool isClosing = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_SCHEDULER_H
