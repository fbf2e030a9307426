// Keeps the books of a profiled loader. It refers to nothing of the loader's, and may outlive it.

#ifndef PIPEC_RUNTIME_CORE_METERING_RECORDER_H
#define PIPEC_RUNTIME_CORE_METERING_RECORDER_H

#include "Core/Metering/History.h"

#include <chrono>
#include <mutex>
#include <utility>

namespace pipec::runtime {

struct ExternSite;

inline Nanos toNanos(std::chrono::steady_clock::time_point time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}
inline Nanos readClock() { return toNanos(std::chrono::steady_clock::now()); }

/// Any thread may call it.
class Recorder {
public:
  /// Starts the clock.
  Recorder(const PipelinePlan &plan, const LoaderOptions &options,
           const std::deque<ExternSite> &externs);

  /// With null, that of the pipeline's setup.
  Meter &meterOf(const StagePlan *stage);
  Account *accountOfBuiltin(size_t site) const { return ledger.builtins.at(site); }
  Account *accountOfExtern(size_t site) const { return ledger.externs.at(site); }

  /// A thread has spent `span` in one account, and goes to another. Either may be null. The number
  /// of threads of `waiter` that wait for input changes with that.
  void move(Account *from, Account *to, Span span, Meter *waiter, int change);
  /// A job of the stage leaves one state, or enters one, or both.
  void moveJob(Meter &meter, std::optional<State> from, std::optional<State> to);

  /// The sources are open. `totals` is called until `finish`.
  void noteOpened(std::function<LoaderStats()> totals);
  void beginWait(Nanos time) {
    if (isAway)
      endAbsence(time);
    waitingSince.store(time, std::memory_order_relaxed);
  }
  void endWait(Nanos time, bool hadOutput);
  /// What the consumer does until it asks for another pass is no training step.
  void endPass();
  /// Stops the clock.
  void finish() noexcept;

  /// Throws Error in the child of a fork.
  RunFigures figures();
  Chronicle chronicle();

private:
  using Lock = std::unique_lock<std::mutex>;

  // These need the lock. Their times count from `origin`.
  void advance(Account &account, Nanos time);
  static void advance(Meter &meter, Nanos time);
  void switchConsumer(Account *to, Nanos time);
  void recordStartOfWait();
  void advanceMeters(Nanos time);
  void beginAbsence(Nanos time);
  Nanos workedInAbsence() const;
  Nanos advanceAll();
  RunFigures gather(const LoaderStats &stats);

  void endAbsence(Nanos time);
  LoaderStats readTotals();

  const int createdAtDepth;
  Ledger ledger;
  Account &step, &wait;
  RunFigures facts;
  /// Zero unless the consumer waits. It is entered in the books when they are next used for it.
  std::atomic<Nanos> waitingSince = 0;

  std::mutex totalsMutex; ///< Guards these two.
  std::function<LoaderStats()> totals;
  LoaderStats lastTotals;

  std::mutex mutex; ///< Guards what follows.
  History history;
  const Nanos origin = readClock();
  Nanos opened = 0, firstWait = 0;
  std::optional<Nanos> finished;
  /// Null until the consumer asks for the first output of a pass.
  Account *consumer = nullptr;
  Nanos consumerSince = 0;
  /// Before and between passes. Only the consumer writes it, and so reads it without the lock.
  bool isAway = false;
  /// In the absences that have ended.
  Nanos workedAhead = 0;
  /// For each meter, its time in all states when this absence began.
  std::vector<Nanos> timesAtLeaving;
};

/// Follows a job through the scheduler, for the stage that submitted it.
class JobTicket {
public:
  /// It does nothing.
  JobTicket() = default;
  JobTicket(Account &submitter, bool computes)
      : payer(computes && submitter.meter.computing ? submitter.meter.computing : &submitter) {}

  void enter(std::optional<State> next) {
    if (payer && next != state)
      payer->recorder.moveJob(payer->meter, std::exchange(state, next), next);
  }
  Account *account() const { return payer; }

private:
  Account *payer = nullptr;
  std::optional<State> state;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_RECORDER_H
