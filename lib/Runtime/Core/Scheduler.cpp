// A graph of jobs, fed to oneTBB and to threads that may block.

#include "Core/Scheduler.h"

#include "Core/JobGroup.h"
#include "Core/Machine.h"
#include "Core/Messages.h"
#include "Core/Metering/Recorder.h"
#include "Core/Threads.h"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <pthread.h>
#include <tuple>
#include <utility>

namespace pipec::runtime {
namespace {

/// Enough to keep the workers busy while the thread that submits waits for a core.
constexpr int64_t kJobsPerThread = 48;
/// A blocking job, and the one that will use its output.
constexpr int64_t kJobsPerWidth = 2;
/// The rest of a job that overran is cut into this many, and those again if need be.
constexpr int64_t kShares = 8;

/// Three rows overlap from the start, in reads and callbacks alike.
WidthTuner::Limits readLimits(int threads) {
  constexpr int kMostReaders = 16;
  int narrowest = std::min(kMostReaders, 1 + threads / 4);
  return {narrowest, std::max(4, narrowest), kMostReaders, Seconds(300e-6)};
}

/// Null if it is empty.
Job *pop(JobQueue &queue) {
  if (queue.empty())
    return nullptr;
  Job *job = queue.top();
  queue.pop();
  return job;
}

} // namespace

struct Job {
  Lane lane;
  int64_t bytes;
  ChunkPtr output;
  std::function<void()> work;
  int64_t order = 0;
  int unreadyInputs = 0;
  bool countsAsRunning = false;
  JobTicket ticket;

  // Only for a job that may block.
  Strand *strand = nullptr;
  /// If set, `work` only keeps the job in its group.
  std::shared_ptr<const RowWork> rowWork;
  int64_t begin = 0, end = 1;
  Job *successor = nullptr;
  std::optional<Stopwatch> watch; ///< Times its queueing, then its running.
  Seconds queued{0};
  int concurrency = 0;
};

class Scheduler::Workers {
public:
  explicit Workers(int threads) : reservation(threads), arena(threads, /*reserved_for_masters=*/0) {
    // After a lazy start that fails, every later call would spin.
    arena.initialize();
  }

  const WorkerReservation reservation;
  tbb::task_arena arena;
};

bool YoungerJob::operator()(const Job *a, const Job *b) const {
  return std::tie(a->order, a->begin) > std::tie(b->order, b->begin);
}

Scheduler::Scheduler(int threads, BufferPool &pool, const Recorder *recorder)
    : threadsAskedFor(threads), threads(usefulThreads(threads)), pool(pool), recorder(recorder),
      cancelled(makeFailure({ErrorKind::Cancelled, "the loader was cancelled"})),
      outOfMemory(makeFailure({ErrorKind::Memory, "the system is out of memory"})),
      workers(std::make_unique<Workers>(workerCount())), reads(readLimits(workerCount())) {}

Scheduler::~Scheduler() {
  cancel();
  drain();
  {
    Lock lock(mutex);
    isClosing = true;
  }
  threadWanted.notify_all();
  for (std::thread &thread : blockingThreads)
    thread.join();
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
  auto job = std::make_unique<Job>(Job{lane, bytes, output, std::move(work)});
  if (lane == Lane::Read)
    job->strand = &reads;
  add(std::move(job), inputs);
}

void Scheduler::submit(Strand &strand, std::span<const ChunkPtr> inputs, const ChunkPtr &output,
                       int64_t rows, RowWork work, int64_t bytes) {
  add(std::make_unique<Job>(Job{.lane = Lane::Read,
                                .bytes = bytes,
                                .output = output,
                                .strand = &strand,
                                .rowWork = std::make_shared<RowWork>(std::move(work)),
                                .end = rows}),
      inputs);
}

WidthTuner::Limits Scheduler::callbackLimits() const {
  return {threadsAskedFor, std::max(8, threadsAskedFor), std::max(64, threadsAskedFor),
          Seconds(50e-6)};
}

/// A job that has been counted must reach its end, so nothing on its way may need memory.
void Scheduler::reserveQueues(const Job &job, int64_t more) {
  size_t jobs = submitted - finished + more;
  computeQueue.reserve(jobs);
  if (job.strand) {
    job.strand->queue.reserve(jobs);
    dueQueue.reserve(jobs);
  }
}

void Scheduler::count(Job &job) {
  ++submitted;
  reservedBytes += job.bytes;
  ++job.output->unfinishedJobs;
  if (job.strand && job.strand->unfinished++ == 0)
    strandWidths += job.strand->tuner.width();
}

void Scheduler::add(std::unique_ptr<Job> owned, std::span<const ChunkPtr> inputs) {
  owned->work = JobGroup::enlist(std::move(owned->work));
  // A read is the work of its source, which need not be the stage that submits it.
  if (Account *payer = recorder ? Charge::current() : nullptr;
      payer && &payer->recorder == recorder && owned->strand != &reads)
    owned->ticket = JobTicket(*payer, owned->lane == Lane::Compute);
  Lock lock(mutex);
  // Each strand of callbacks has slots of its own, or the backlog of one would starve the others.
  const Strand *callbacks = owned->rowWork ? owned->strand : nullptr;
  auto hasOwnSlot = [&] {
    return callbacks && callbacks->unfinished < kJobsPerWidth * callbacks->tuner.width();
  };
  while (callbacks && !hasOwnSlot() && submitted - finished >= flightLimit() &&
         !stop.stop_requested()) {
    Pause pause(Pause::For::Room);
    ++waitingForSlots;
    roomMade.wait(lock);
    --waitingForSlots;
  }
  if (owned->lane != Lane::Immediate &&
      !(hasOwnSlot() && pool.hasRoom(reservedBytes + owned->bytes)))
    admit(lock, owned->bytes);
  throwIfCancelled();
  reserveQueues(*owned, 1);
  for (const ChunkPtr &input : inputs) {
    // The same chunk may be several of the inputs.
    size_t most = input->dependents.size() + inputs.size();
    if (!input->isReady() && most > input->dependents.capacity())
      input->dependents.reserve(most + input->dependents.size());
  }
  // The job deletes itself when it has run.
  Job *job = owned.release();
  job->order = submitted;
  count(*job);
  if (job->strand && job->strand->isOrdered) {
    if (Job *before = std::exchange(job->strand->latest, job)) {
      before->successor = job;
      ++job->unreadyInputs;
    }
  }
  for (const ChunkPtr &input : inputs) {
    if (input->isReady())
      continue;
    input->dependents.push_back(job);
    ++job->unreadyInputs;
  }
  if (job->unreadyInputs > 0)
    return job->ticket.enter(State::AwaitsInput);
  if (job->lane == Lane::Immediate)
    run(lock, job);
  else
    enqueue(job);
  wakeThreads(lock);
}

void Scheduler::makeRoom(int64_t bytes) {
  Lock lock(mutex);
  // Callbacks may hold every slot for long, and the job to come may have one of its own.
  bool hasCallbacks = strandWidths > (reads.unfinished > 0 ? reads.tuner.width() : 0);
  if (!hasCallbacks || !pool.hasRoom(reservedBytes + bytes))
    admit(lock, bytes);
  throwIfCancelled();
}

/// Starts low, since the first jobs tell how much memory the others will take.
int64_t Scheduler::flightLimit() const {
  return std::min(kJobsPerThread * threads, threads + finished) + kJobsPerWidth * strandWidths;
}

void Scheduler::admit(Lock &lock, int64_t bytes) {
  while (submitted > finished && !stop.stop_requested()) {
    bool hasSlot = submitted - finished < flightLimit();
    if (hasSlot && pool.hasRoom(reservedBytes + bytes))
      return;
    int &waiting = hasSlot ? waitingForBytes : waitingForSlots;
    Pause pause(Pause::For::Room);
    ++waiting;
    roomMade.wait(lock);
    --waiting;
  }
}

template <typename Wait>
bool Scheduler::await(const Chunk &chunk, Wait wait) {
  if (chunk.isReady())
    return true;
  Pause pause(Pause::For::Input);
  Lock lock(mutex);
  awaited.push_back(&chunk);
  bool isOver = wait(lock, [&] { return chunk.isReady() || stop.stop_requested(); });
  awaited.erase(std::ranges::find(awaited, &chunk));
  if (isHolding)
    wakeThreads(lock);
  return isOver;
}

void Scheduler::waitUntilReady(Chunk &chunk) {
  await(chunk, [&](Lock &lock, auto isOver) {
    chunkReady.wait(lock, isOver);
    return true;
  });
  throwIfCancelled();
}

bool Scheduler::waitUntilReady(Chunk &chunk, std::chrono::steady_clock::time_point deadline) {
  return await(chunk, [&](Lock &lock, auto isOver) {
    return chunkReady.wait_until(lock, deadline, isOver);
  });
}

void Scheduler::stopWith(const Failure &reason) {
  Lock lock(mutex);
  if (!stopReason)
    stopReason = reason;
  lock.unlock();
  stop.request_stop();
  lock.lock();
  chunkReady.notify_all();
  roomMade.notify_all();
  if (isHolding)
    wakeThreads(lock);
}

void Scheduler::stopWithCurrentError() noexcept {
  try {
    stopWith(makeFailure(currentError()));
  } catch (const std::bad_alloc &) {
    stopWith(outOfMemory);
  }
}

void Scheduler::setDemand(bool isWanted) {
  hasDemand = isWanted;
  if (!isHolding)
    return;
  Lock lock(mutex);
  isHolding = false;
  wakeThreads(lock);
}

void Scheduler::throwIfCancelled() const {
  if (stop.stop_requested())
    throw Error(*stopReason);
}

void Scheduler::drain() {
  Lock lock(mutex);
  allDone.wait(lock, [&] { return submitted == finished && activeWorkers == 0; });
}

void Scheduler::attempt(const std::function<void()> &work, Chunk &output) {
  try {
    if (stop.stop_requested())
      return output.failAll(cancelled);
    try {
      work();
    } catch (...) {
      output.failAll(makeFailure(currentError()));
    }
  } catch (const std::bad_alloc &) {
    // The rows cannot even be failed, so nobody may take them for sound.
    stopWith(outOfMemory);
  }
}

/// Runs a job outside the lock, then the immediate jobs that waited for it.
void Scheduler::run(Lock &lock, Job *job) {
  std::unique_ptr<Job> owned(job);
  lock.unlock();
  std::optional<Charge> charge(job->ticket.account());
  job->ticket.enter(std::nullopt);
  WidthTuner::Job measured{.queued = job->queued, .concurrency = job->concurrency};
  if (job->strand)
    job->watch.emplace();
  if (job->rowWork) {
    int64_t first = std::exchange(job->begin, job->end);
    // So few captures need no allocation.
    attempt(
        [job, first] {
          int64_t row = first;
          do
            row = (*job->rowWork)(row, job->end);
          while (row < job->end && job->strand->isOrdered);
          job->begin = row;
        },
        *job->output);
    measured.rows = std::max<int64_t>(1, job->begin - first);
    if (job->begin < job->end)
      attempt([this, job] { shareOut(*job); }, *job->output);
  } else {
    attempt(job->work, *job->output);
  }
  if (job->strand)
    measured.running = job->watch->elapsed();
  // Once its work is gone, a job's stage may be too, with its strand.
  if (job->strand) {
    lock.lock();
    leaveStrand(*job, measured);
    lock.unlock();
  }
  // Frees the inputs before anyone looks at the budget.
  job->rowWork = nullptr;
  job->work = nullptr;
  charge.reset();
  lock.lock();

  std::vector<Job *> dependents;
  if (--job->output->unfinishedJobs == 0) {
    dependents.swap(job->output->dependents);
    if (std::ranges::count(awaited, job->output.get()) > 0)
      chunkReady.notify_all();
  }
  reservedBytes -= job->bytes;
  runningJobs -= job->countsAsRunning;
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

void Scheduler::leaveStrand(Job &job, const WidthTuner::Job &measured) {
  Strand &strand = *job.strand;
  strandWidths -= strand.tuner.width();
  strand.tuner.record(measured);
  if (--strand.unfinished > 0)
    strandWidths += strand.tuner.width();
  if (job.rowWork && waitingForSlots > 0 && strand.unfinished <= strand.tuner.width())
    roomMade.notify_all();
  --strand.running;
  if (strand.latest == &job)
    strand.latest = nullptr;
  if (job.successor && --job.successor->unreadyInputs == 0)
    enqueue(job.successor);
  dispatch(strand);
}

/// Makes jobs of the rows that one has left undone. They are as old as it is.
void Scheduler::shareOut(const Job &job) {
  Lock lock(mutex);
  int64_t share = ceilDivide(job.end - job.begin, kShares);
  for (int64_t begin = job.begin; begin < job.end; begin += share) {
    reserveQueues(job, 1);
    auto *part = new Job(job);
    part->begin = begin;
    part->end = std::min(begin + share, job.end);
    part->bytes = 0;
    count(*part);
    enqueue(part);
  }
}

void Scheduler::enqueue(Job *job) {
  ++queuedJobs;
  job->ticket.enter(State::AwaitsThread);
  if (!job->strand)
    return computeQueue.push(job);
  job->watch.emplace();
  job->strand->queue.push(job);
  dispatch(*job->strand);
}

void Scheduler::dispatch(Strand &strand) {
  while (!strand.queue.empty() && strand.running < strand.tuner.width()) {
    Job *job = pop(strand.queue);
    --queuedJobs;
    job->concurrency = ++strand.running;
    job->queued = job->watch->elapsed();
    dueQueue.push(job);
  }
}

bool Scheduler::mayStart(const JobQueue &queue) {
  if (queue.empty())
    return false;
  if (pool.hasRoom(-ChunkLimit::kToleratedExcess))
    return true;
  // Set first, so that whoever ends the hold sees it.
  isHolding = true;
  const JobQueue &other = &queue == &dueQueue ? computeQueue : dueQueue;
  // A thread whose wait is over may meet the demand, as soon as it gets a core.
  bool isNeeded = hasDemand && std::ranges::none_of(awaited, &Chunk::isReady);
  return stop.stop_requested() || (isNeeded && runningJobs == 0 &&
                                   (other.empty() || !YoungerJob()(queue.top(), other.top())));
}

/// Null if none may start.
Job *Scheduler::take(JobQueue &queue) {
  if (!mayStart(queue))
    return nullptr;
  Job *job = pop(queue);
  job->countsAsRunning = !job->rowWork;
  runningJobs += job->countsAsRunning;
  return job;
}

/// How many of so many idle threads there are, or can be started. The others' jobs wait for a busy
/// thread or, if the system grants none at all, go to the workers.
int Scheduler::findThreads(int wanted) {
  while (std::ssize(blockingThreads) < activeThreads + wanted &&
         tryToAddThread(blockingThreads, *this, [this] { serve(); })) {
  }
  for (; blockingThreads.empty() && !dueQueue.empty(); ++queuedJobs)
    computeQueue.push(pop(dueQueue));
  return std::min<int64_t>(wanted, std::ssize(blockingThreads) - activeThreads);
}

/// Calls a thread for each job that may start. Releases the lock.
void Scheduler::wakeThreads(Lock &lock) {
  int64_t uncalled = std::ssize(dueQueue) - calledThreads;
  int newThreads = uncalled > 0 && mayStart(dueQueue) ? findThreads(uncalled) : 0;
  activeThreads += newThreads;
  calledThreads += newThreads;
  int newWorkers =
      mayStart(computeQueue) ? std::min<int64_t>(threads - activeWorkers, computeQueue.size()) : 0;
  activeWorkers += newWorkers;
  lock.unlock();
  for (int i = 0; i < newThreads; ++i)
    threadWanted.notify_one();
  for (int i = 0; i < newWorkers; ++i) {
    try {
      workers->arena.enqueue([this] { compute(); });
    } catch (const std::bad_alloc &) {
      compute();
    }
  }
}

void Scheduler::compute() {
  Lock lock(mutex);
  while (Job *job = take(computeQueue)) {
    run(lock, job);
    --queuedJobs;
    // This worker takes the next job itself.
    if (std::ssize(dueQueue) > calledThreads ||
        (computeQueue.size() > 1 && activeWorkers < threads)) {
      wakeThreads(lock);
      lock.lock();
    }
  }
  if (--activeWorkers == 0)
    allDone.notify_all();
}

void Scheduler::serve() {
  pthread_setname_np(pthread_self(), "pipec-read");
  Lock lock(mutex);
  while (true) {
    threadWanted.wait(lock, [&] { return calledThreads > 0 || isClosing; });
    if (isClosing)
      return;
    --calledThreads;
    for (Job *job = take(dueQueue); job;) {
      run(lock, job);
      // This thread takes the next job itself.
      job = take(dueQueue);
      wakeThreads(lock);
      lock.lock();
    }
    --activeThreads;
  }
}

} // namespace pipec::runtime
