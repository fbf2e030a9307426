// Counts its own ticks rather than read the clock, so a process that was suspended has not stalled.

#include "Core/Watchdog.h"

#include "Core/Context.h"
#include "Core/Messages.h"
#include "Core/Threads.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

constexpr Seconds kShortestTick{1e-3}, kLongestTick{1};
constexpr int kTicksPerLimit = 8;
constexpr uint64_t kMostFruitlessRounds = 2;
/// What is stuck gets so long to heed the cancellation that follows a timeout.
constexpr Seconds kGrace{1};
/// A longer time could overflow the clock.
constexpr Seconds kForever = std::chrono::years(100);

Seconds limitOf(double option) {
  return option > 0 ? std::min(Seconds(option), kForever) : kForever;
}

/// Calls one of the user's functions, whose failure must not end the watch.
template <typename Report>
void tell(Report report) {
  try {
    report();
  } catch (...) {
    return;
  }
}

} // namespace

void Watchdog::start() {
  if (context.options.stallWarning > 0 || context.options.stallTimeout > 0)
    thread = startThread(context.scheduler, [this] { watch(); });
}

void Watchdog::stop() {
  {
    Lock lock(mutex);
    isStopped = true;
  }
  stopped.notify_one();
  if (thread.joinable())
    thread.join();
}

void Watchdog::add(Activity &activity) {
  Lock lock(mutex);
  activity.older = std::exchange(newest, &activity);
  if (activity.older)
    activity.older->newer = &activity;
}

void Watchdog::remove(Activity &activity) {
  Lock lock(mutex);
  endedSteps += activity.steps.load(std::memory_order_relaxed);
  (activity.newer ? activity.newer->older : newest) = activity.older;
  if (activity.older)
    activity.older->newer = activity.newer;
  if (isAwaitingQuiet && !newest)
    quiet.notify_one();
}

uint64_t Watchdog::progress() const {
  uint64_t steps = endedSteps + deliveries.load(std::memory_order_relaxed);
  for (const Activity *activity = newest; activity; activity = activity->older)
    steps += activity->steps.load(std::memory_order_relaxed);
  return steps;
}

/// A kernel may be waiting for its turn at an extern, and a stage for any of the others. Among
/// equals the oldest is blamed.
Watchdog::Culprit Watchdog::findCulprit() const {
  if (const StagePlan *repeat = latestRepeat; repeat && isBusyInVain)
    return {repeat->location, "this endless 'repeat' goes round and round, and the stages after it "
                              "let nothing through"};
  enum Blame { kNone, kStage, kKernel, kFile, kExtern } worst = kNone;
  Culprit culprit{context.plan.location, "no stage is at work"};
  for (Activity *activity = newest; activity; activity = activity->older) {
    const StagePlan *stage = activity->stage;
    const ExternPlan *callee = activity->callee;
    std::string file = activity->peekAtFile();
    Blame blame = callee                                     ? kExtern
                  : !file.empty()                            ? kFile
                  : activity->kind == Activity::Kind::Kernel ? kKernel
                                                             : kStage;
    if (blame < worst)
      continue;
    worst = blame;
    std::string who = stage ? fmt::format("the stage '{}'", stage->name) : "the pipeline";
    culprit.location = callee ? callee->location : stage ? stage->location : context.plan.location;
    culprit.description =
        blame == kExtern   ? fmt::format("{} waits for the extern '{}'", who, callee->name)
        : blame == kFile   ? fmt::format("{} waits for the file '{}'", who, file)
        : blame == kKernel ? who + " is computing one element, perhaps in an endless loop"
                           : who + " waits";
  }
  return culprit;
}

bool Watchdog::sleep(Lock &lock, Seconds time) {
  return !stopped.wait_for(lock, time, [&] { return isStopped; });
}

void Watchdog::watch() {
  Seconds warning = limitOf(context.options.stallWarning);
  Seconds timeout = limitOf(context.options.stallTimeout);
  Seconds tick =
      std::clamp(std::min(warning, timeout) / kTicksPerLimit, kShortestTick, kLongestTick);
  Lock lock(mutex);
  uint64_t seenProgress = 0, seenEdges = 0;
  for (int64_t ticks = 0; sleep(lock, tick);) {
    uint64_t edges = waitEdges.load(std::memory_order_relaxed), now = progress();
    // A consumer that polls is waiting too.
    bool hasWaited = std::exchange(seenEdges, edges) != edges || edges % 2 == 1;
    bool hasWorked = std::exchange(seenProgress, now) != now;
    if (hasHeadway.exchange(false) || !hasWaited)
      fruitlessRounds = 0;
    isBusyInVain = hasWorked && fruitlessRounds > kMostFruitlessRounds;
    if (hasWorked && !isBusyInVain)
      ticks = 0;
    else if (!hasWaited)
      continue;
    else if (++ticks * tick >= timeout)
      return giveUp(lock);
    else if (ticks * tick >= warning && (ticks - 1) * tick < warning)
      warn(lock);
  }
}

void Watchdog::warn(Lock &lock) {
  Culprit culprit = findCulprit();
  lock.unlock();
  tell([&] {
    context.warn(culprit.location, fmt::format("no progress for {:g} s: {}",
                                               context.options.stallWarning, culprit.description));
  });
  lock.lock();
}

void Watchdog::giveUp(Lock &lock) {
  Culprit culprit = findCulprit();
  Failure failure =
      makeFailure({ErrorKind::Data,
                   fmt::format("no progress for {:g} s: {}; --stall-timeout allows more time",
                               context.options.stallTimeout, culprit.description),
                   culprit.location});
  hasGivenUp = true;
  uint64_t edges = waitEdges;
  lock.unlock();
  context.scheduler.stopWith(failure);
  lock.lock();
  if (!sleep(lock, kGrace) || edges % 2 == 0 || waitEdges != edges)
    return;
  lock.unlock();
  tell([&] {
    if (context.options.onStuck)
      context.options.onStuck(*failure);
    else
      context.warn(culprit.location, failure->message());
  });
}

bool Watchdog::awaitQuiet() noexcept {
  Lock lock(mutex);
  isAwaitingQuiet = true;
  Seconds patience =
      std::min(limitOf(context.options.closeTimeout), hasGivenUp ? kGrace : kForever);
  if (quiet.wait_for(lock, patience, [&] { return !newest; }))
    return true;
  // After a timeout the error has said it all.
  if (!hasGivenUp)
    tell([&] {
      Culprit culprit = findCulprit();
      lock.unlock();
      context.warn(culprit.location,
                   fmt::format("after {:g} s the loader is closed with work left running: {}",
                               patience.count(), culprit.description));
    });
  return false;
}

} // namespace pipec::runtime
