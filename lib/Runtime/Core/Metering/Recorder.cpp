// An account or a meter holds what has been true since some time, and is brought up to date before
// that changes. Threads read the clock before they take the lock, so a time may lie a little back.

#include "Core/Metering/Recorder.h"

#include "Core/ExternSite.h"
#include "Core/Machine.h"
#include "Core/Messages.h"
#include "Core/Metering/Reading.h"
#include "Core/Plan.h"

#include <algorithm>
#include <numeric>

namespace pipec::runtime {
namespace {

/// Shorter spans would only crowd the others out.
constexpr Nanos kShortestKeptSpan = 2'000;

/// The lock is held for far less time than going to sleep for it takes.
std::unique_lock<std::mutex> lockBriefly(std::mutex &mutex) {
  constexpr int kTries = 64;
  for (int tries = 0; tries < kTries; ++tries) {
    if (mutex.try_lock())
      return {mutex, std::adopt_lock};
    __builtin_ia32_pause();
  }
  return std::unique_lock(mutex);
}

std::atomic<int> &countOf(Meter &meter, State state) {
  return meter.counts[static_cast<size_t>(state)];
}

Nanos timeInStates(const Meter &meter) {
  return std::reduce(meter.times.begin(), meter.times.end());
}

/// The lock guards this count, so it needs no locked instruction.
int addBusyThreads(Meter &meter, int more) {
  std::atomic<int> &count = countOf(meter, State::Busy);
  int threads = count.load(std::memory_order_relaxed) + more;
  count.store(threads, std::memory_order_relaxed);
  return threads;
}

} // namespace

Recorder::Recorder(const PipelinePlan &plan, const LoaderOptions &options,
                   const std::deque<ExternSite> &externs)
    : createdAtDepth(forkDepth()), ledger(*this, plan), step(ledger.accounts[kStepAccount]),
      wait(ledger.accounts[kWaitAccount]), facts{.threads = usefulThreads(*options.threads),
                                                 .cores = availableCores(),
                                                 .overlaps = plan.stages.back().name == "prefetch",
                                                 .isChunked = plan.chunked,
                                                 .cacheBudget = *options.cacheMemory},
      history(ledger.accounts.size()), timesAtLeaving(ledger.meters.size()) {
  for (size_t site = 0; site < externs.size(); ++site)
    if (Account *account = ledger.externs[site])
      account->facts.takesTurns = (externs[site].definition->flags & PIPEC_SHARED_LOCK) != 0;
}

Meter &Recorder::meterOf(const StagePlan *stage) {
  return ledger.meters[stage ? stage->number : 0];
}

void Recorder::advance(Account &account, Nanos time) {
  if (time <= account.since)
    return;
  Nanos since = std::exchange(account.since, time);
  if (account.threads == 0)
    return;
  account.busy += time - since;
  account.threadTime.store(account.threadTime.load(std::memory_order_relaxed) +
                               (time - since) * account.threads,
                           std::memory_order_relaxed);
  history.addLoad(account.number, since, time, account.threads);
}

void Recorder::advance(Meter &meter, Nanos time) {
  if (time <= meter.since)
    return;
  Nanos passed = time - std::exchange(meter.since, time);
  for (size_t state = 0; state < kStates; ++state) {
    if (meter.counts[state] > 0) {
      meter.times[state] += passed;
      return;
    }
  }
}

void Recorder::move(Account *from, Account *to, Span span, Meter *waiter, int change) {
  span.begin -= origin;
  span.end -= origin;
  Lock lock = lockBriefly(mutex);
  if (finished)
    return;
  if (from) {
    advance(*from, span.end);
    advance(from->meter, span.end);
    --from->threads;
    addBusyThreads(from->meter, -1);
    from->cpu += span.cpu;
    span.account = from->number;
    if (span.end - span.begin >= kShortestKeptSpan)
      history.addSpan(span);
  }
  if (to) {
    advance(*to, span.end);
    advance(to->meter, span.end);
    ++to->threads;
    to->meter.peakThreads = std::max(to->meter.peakThreads, addBusyThreads(to->meter, +1));
  }
  // It is the stage of one of those two.
  if (waiter)
    countOf(*waiter, State::AwaitsInput) += change;
}

void Recorder::moveJob(Meter &meter, std::optional<State> from, std::optional<State> to) {
  // While the stage is busy, its jobs do not change its state.
  Lock lock;
  if (countOf(meter, State::Busy) == 0) {
    Nanos time = readClock() - origin;
    lock = lockBriefly(mutex);
    advance(meter, finished.value_or(time));
  }
  if (from)
    --countOf(meter, *from);
  if (to)
    ++countOf(meter, *to);
}

void Recorder::noteOpened(std::function<LoaderStats()> source) {
  std::scoped_lock lock(totalsMutex, mutex);
  totals = std::move(source);
  opened = readClock() - origin;
  beginAbsence(opened);
}

void Recorder::advanceMeters(Nanos time) {
  for (Meter &meter : ledger.meters)
    advance(meter, time);
}

void Recorder::beginAbsence(Nanos time) {
  if (std::exchange(isAway, true))
    return;
  advanceMeters(time);
  std::ranges::transform(ledger.meters, timesAtLeaving.begin(), timeInStates);
}

/// As long as the stage that was at work longest.
Nanos Recorder::workedInAbsence() const {
  Nanos longest = 0;
  for (size_t stage = 0; isAway && stage < timesAtLeaving.size(); ++stage)
    longest = std::max(longest, timeInStates(ledger.meters[stage]) - timesAtLeaving[stage]);
  return longest;
}

void Recorder::endAbsence(Nanos time) {
  Lock lock = lockBriefly(mutex);
  advanceMeters(finished.value_or(time - origin));
  workedAhead += workedInAbsence();
  isAway = false;
}

void Recorder::switchConsumer(Account *to, Nanos time) {
  if (consumer) {
    advance(*consumer, time);
    consumer->threads = 0;
    history.addSpan({.begin = consumerSince, .end = time, .account = consumer->number});
  }
  if (to) {
    advance(*to, time);
    to->threads = 1;
  }
  consumer = to;
  consumerSince = time;
}

void Recorder::recordStartOfWait() {
  if (Nanos start = waitingSince.load(std::memory_order_relaxed); start != 0 && consumer != &wait)
    switchConsumer(&wait, std::max(start - origin, step.since));
}

void Recorder::endWait(Nanos time, bool hadOutput) {
  Lock lock = lockBriefly(mutex);
  if (finished)
    return;
  recordStartOfWait();
  waitingSince.store(0, std::memory_order_relaxed);
  switchConsumer(&step, std::max(time - origin, wait.since));
  if (!hadOutput)
    firstWait = wait.busy;
}

void Recorder::endPass() {
  Lock lock = lockBriefly(mutex);
  if (finished)
    return;
  Nanos time = readClock() - origin;
  switchConsumer(nullptr, time);
  beginAbsence(time);
}

void Recorder::finish() noexcept {
  std::scoped_lock lock(totalsMutex, mutex);
  if (totals)
    lastTotals = std::exchange(totals, nullptr)();
  finished = advanceAll();
}

Nanos Recorder::advanceAll() {
  if (!finished)
    recordStartOfWait();
  Nanos time = finished.value_or(readClock() - origin);
  for (Account &account : ledger.accounts)
    advance(account, time);
  advanceMeters(time);
  return time;
}

LoaderStats Recorder::readTotals() {
  if (forkDepth() != createdAtDepth)
    throw usageError("a loader's profile cannot be read in the child of a fork");
  Lock lock(totalsMutex);
  return totals ? totals() : lastTotals;
}

RunFigures Recorder::gather(const LoaderStats &stats) {
  RunFigures figures = facts;
  figures.totals = stats;
  figures.openSeconds = toSeconds(opened);
  figures.waitSeconds = toSeconds(wait.busy);
  figures.stepSeconds = toSeconds(step.busy);
  figures.aheadSeconds = toSeconds(workedAhead + workedInAbsence());
  figures.firstWaitSeconds = toSeconds(stats.outputs > 0 ? firstWait : wait.busy);
  readMeters(ledger, figures);
  return figures;
}

RunFigures Recorder::figures() {
  LoaderStats stats = readTotals();
  Lock lock(mutex);
  advanceAll();
  return gather(stats);
}

Chronicle Recorder::chronicle() {
  LoaderStats stats = readTotals();
  Lock lock(mutex);
  Nanos length = advanceAll();
  Chronicle chronicle{gather(stats), history, length};
  if (consumer)
    chronicle.history.addSpan({.begin = consumerSince, .end = length, .account = consumer->number});
  return chronicle;
}

} // namespace pipec::runtime
