// Reports a stall: a time in which the consumer waits, and no thread of the loader makes progress.

#ifndef PIPEC_RUNTIME_CORE_WATCHDOG_H
#define PIPEC_RUNTIME_CORE_WATCHDOG_H

#include "Core/Activity.h"
#include "Core/Tuner.h"
#include "pipec/Runtime/Error.h"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

namespace pipec::runtime {

class Watchdog {
public:
  explicit Watchdog(Context &context) : context(context) {}
  ~Watchdog() { stop(); }

  /// Starts its thread, unless the options turn it off. Throws Error.
  void start();
  void stop();

  /// While it lives, the consumer is in a call of the loader.
  class Wait {
  public:
    explicit Wait(Watchdog &watchdog) : watchdog(watchdog) { count(watchdog.waitEdges); }
    Wait(const Wait &) = delete;
    ~Wait() { count(watchdog.waitEdges); }

  private:
    Watchdog &watchdog;
  };

  /// The consumer has got what it waited for.
  void noteDelivery() {
    count(deliveries);
    noteHeadway();
  }

  /// An endless `repeat` has begun another round. After a few with no headway, work is no longer
  /// progress, since it may go on for ever.
  void noteRound(const StagePlan &repeat) {
    latestRepeat.store(&repeat, std::memory_order_relaxed);
    fruitlessRounds.fetch_add(1, std::memory_order_relaxed);
  }

  /// The rounds so far have brought an output nearer, as in a replay.
  void noteHeadway() { hasHeadway.store(true, std::memory_order_relaxed); }

  bool hasTimedOut() const { return hasGivenUp; }

  /// For a loader that is cancelled: waits until no thread works for it. If the options' patience
  /// ends first, it warns of what is stuck and returns false.
  bool awaitQuiet() noexcept;

private:
  friend class Activity;
  using Lock = std::unique_lock<std::mutex>;

  struct Culprit {
    std::string location, description;
  };

  /// Only the consumer counts, so it needs no locked instruction.
  static void count(std::atomic<uint64_t> &counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  void add(Activity &activity);
  void remove(Activity &activity);
  void awaitInspection() { Lock lock(mutex); }

  // These need the lock.
  uint64_t progress() const;
  Culprit findCulprit() const;
  /// False once it is stopped.
  bool sleep(Lock &lock, Seconds time);

  void watch();
  void warn(Lock &lock);
  void giveUp(Lock &lock);

  Context &context;
  /// Odd during a wait.
  std::atomic<uint64_t> waitEdges = 0;
  std::atomic<uint64_t> deliveries = 0;
  std::atomic<bool> hasHeadway = false, hasGivenUp = false;
  std::atomic<uint64_t> fruitlessRounds = 0;
  std::atomic<const StagePlan *> latestRepeat = nullptr;
  std::thread thread;

  std::mutex mutex; ///< Guards what follows.
  std::condition_variable stopped, quiet;
  Activity *newest = nullptr;
  uint64_t endedSteps = 0;
  /// In the last tick there was work, but only for the rounds of an endless `repeat`.
  bool isBusyInVain = false;
  bool isStopped = false, isAwaitingQuiet = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_WATCHDOG_H
