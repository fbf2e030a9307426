// A graph of jobs, fed to oneTBB and to a few threads that read.

#include "Core/Scheduler.h"

#include "Core/JobGroup.h"
#include "Core/Machine.h"
#include "Core/Messages.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace pipec::runtime {
namespace {

/// Enough to keep the workers busy while the thread that submits waits for a core.
constexpr int64_t kJobsPerThread = 48;
constexpr int kMostReaders = 16;
/// A read that takes longer has waited for a device, so more readers would help.
constexpr auto kSlowRead = std::chrono::microseconds(300);

/// TBB keeps one core for a thread that joins in, but a consumer only waits. The limit belongs to
/// the process and the lowest one holds, so it is only ever raised.
void allowWorkers(int count) {
  static const int firstDepth = forkDepth();
  if (forkDepth() != firstDepth)
    throw usageError("cannot make a loader after a fork from a process that has made one; "
                     "start the process with exec or spawn");
  static std::mutex mutex;
  static tbb::global_control *control = nullptr;
  static int allowed = tbb::info::default_concurrency() - 1;
  std::lock_guard lock(mutex);
  if (count <= allowed)
    return;
  allowed = count;
  delete std::exchange(
      control, new tbb::global_control(tbb::global_control::max_allowed_parallelism, count + 1));
}

} // namespace

struct Job {
  Lane lane;
  int64_t order;
  int64_t bytes;
  ChunkPtr output;
  std::function<void()> work;
  int unreadyInputs = 0;
};

class Scheduler::Workers : public tbb::task_arena {
public:
  explicit Workers(int threads) : task_arena(threads, /*reserved_for_masters=*/0) {}
};

bool Scheduler::Younger::operator()(const Job *a, const Job *b) const {
  return a->order > b->order;
}

Scheduler::Scheduler(int threads, BufferPool &pool)
    : threads(threads), pool(pool),
      cancelled(makeFailure({ErrorKind::Cancelled, "the loader was cancelled"})),
      readWidth(kMostReaders / 4) {
  allowWorkers(threads);
  workers = std::make_unique<Workers>(threads);
}

Scheduler::~Scheduler() {
  cancel();
  drain();
  {
    Lock lock(mutex);
    isClosing = true;
  }
  readWanted.notify_all();
  for (std::thread &reader : readers)
    reader.join();
}

void Scheduler::submit(Lane lane, std::span<const ChunkPtr> inputs, const ChunkPtr &output,
                       std::function<void()> work, int64_t bytes) {
  throwIfCancelled();
  if (lane == Lane::Caller ||
      (lane == Lane::Immediate && std::ranges::all_of(inputs, &Chunk::isReady))) {
    for (const ChunkPtr &input : inputs)
      waitUntilReady(*input);
    return attempt(work, *output);
  }

  Lock lock(mutex);
  if (lane != Lane::Immediate)
    admit(lock, bytes);
  throwIfCancelled();
  // The job deletes itself when it has run.
  auto *job = new Job{lane, submitted++, bytes, output, JobGroup::enlist(std::move(work))};
  reservedBytes += bytes;
  ++output->unfinishedJobs;
  for (const ChunkPtr &input : inputs) {
    if (input->isReady())
      continue;
    input->dependents.push_back(job);
    ++job->unreadyInputs;
  }
  if (job->unreadyInputs > 0)
    return;
  if (lane == Lane::Immediate)
    run(lock, job);
  else
    enqueue(job);
  wakeThreads(lock);
}

void Scheduler::makeRoom(int64_t bytes) {
  Lock lock(mutex);
  admit(lock, bytes);
  throwIfCancelled();
}

/// Starts low, since the first jobs tell how much memory the others will take.
int64_t Scheduler::flightLimit() const {
  return std::min(kJobsPerThread * threads, threads + finished);
}

void Scheduler::admit(Lock &lock, int64_t bytes) {
  while (submitted > finished && !stop.stop_requested()) {
    bool hasSlot = submitted - finished < flightLimit();
    if (hasSlot && pool.hasRoom(reservedBytes + bytes))
      return;
    int &waiting = hasSlot ? waitingForBytes : waitingForSlots;
    ++waiting;
    roomMade.wait(lock);
    --waiting;
  }
}

void Scheduler::waitUntilReady(Chunk &chunk) {
  if (!chunk.isReady()) {
    Lock lock(mutex);
    chunk.isAwaited = true;
    chunkReady.wait(lock, [&] { return chunk.isReady() || stop.stop_requested(); });
  }
  throwIfCancelled();
}

void Scheduler::cancel() {
  stop.request_stop();
  Lock lock(mutex);
  chunkReady.notify_all();
  roomMade.notify_all();
}

void Scheduler::throwIfCancelled() const {
  if (stop.stop_requested())
    throw Error(*cancelled);
}

void Scheduler::drain() {
  Lock lock(mutex);
  allDone.wait(lock, [&] { return submitted == finished && activeWorkers == 0; });
}

void Scheduler::attempt(const std::function<void()> &work, Chunk &output) const {
  if (stop.stop_requested())
    return output.failAll(cancelled);
  try {
    work();
  } catch (...) {
    output.failAll(makeFailure(currentError()));
  }
}

/// Runs a job outside the lock, then the immediate jobs that waited for it.
void Scheduler::run(Lock &lock, Job *job) {
  std::unique_ptr<Job> owned(job);
  lock.unlock();
  attempt(job->work, *job->output);
  job->work = nullptr; // Frees the inputs before anyone looks at the budget.
  lock.lock();

  std::vector<Job *> dependents;
  if (--job->output->unfinishedJobs == 0) {
    dependents.swap(job->output->dependents);
    if (job->output->isAwaited)
      chunkReady.notify_all();
  }
  reservedBytes -= job->bytes;
  owned.reset();
  for (Job *dependent : dependents) {
    if (--dependent->unreadyInputs > 0)
      continue;
    if (dependent->lane == Lane::Immediate)
      run(lock, dependent);
    else
      enqueue(dependent);
  }

  // Whoever waits for a slot is woken when there are many, to submit them all in one turn.
  int64_t inFlight = submitted - ++finished;
  if (waitingForBytes > 0 || (waitingForSlots > 0 && inFlight <= flightLimit() / 2))
    roomMade.notify_all();
  if (inFlight == 0)
    allDone.notify_all();
}

void Scheduler::enqueue(Job *job) {
  (job->lane == Lane::Compute ? computeQueue : readQueue).push(job);
}

/// Calls a thread for each queued job, within the width of its lane. Releases the lock.
void Scheduler::wakeThreads(Lock &lock) {
  int newReaders = std::clamp<int64_t>(readWidth - activeReaders, 0,
                                       std::max<int64_t>(0, std::ssize(readQueue) - calledReaders));
  activeReaders += newReaders;
  calledReaders += newReaders;
  while (std::ssize(readers) < activeReaders)
    readers.emplace_back([this] { read(); });
  int newWorkers = std::min<int64_t>(threads - activeWorkers, computeQueue.size());
  activeWorkers += newWorkers;
  lock.unlock();
  for (int i = 0; i < newReaders; ++i)
    readWanted.notify_one();
  for (int i = 0; i < newWorkers; ++i)
    workers->enqueue([this] { compute(); });
}

void Scheduler::compute() {
  Lock lock(mutex);
  while (!computeQueue.empty()) {
    Job *job = computeQueue.top();
    computeQueue.pop();
    run(lock, job);
    // This worker takes the next job itself.
    if (!readQueue.empty() || (computeQueue.size() > 1 && activeWorkers < threads)) {
      wakeThreads(lock);
      lock.lock();
    }
  }
  if (--activeWorkers == 0)
    allDone.notify_all();
}

void Scheduler::read() {
  const int narrowest = std::min(kMostReaders, 1 + threads / 4);
  Lock lock(mutex);
  while (true) {
    readWanted.wait(lock, [&] { return calledReaders > 0 || isClosing; });
    if (isClosing)
      return;
    --calledReaders;
    while (!readQueue.empty() && activeReaders <= readWidth) {
      Job *job = readQueue.top();
      readQueue.pop();
      auto start = std::chrono::steady_clock::now();
      run(lock, job);
      bool wasSlow = std::chrono::steady_clock::now() - start > kSlowRead;
      readWidth = std::clamp(wasSlow ? readWidth * 2 : readWidth - 1, narrowest, kMostReaders);
      wakeThreads(lock);
      lock.lock();
    }
    --activeReaders;
  }
}

} // namespace pipec::runtime
