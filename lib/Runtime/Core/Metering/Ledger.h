// The accounts of a profiled loader: a meter for each stage, and in it one for each kind of work.

#ifndef PIPEC_RUNTIME_CORE_METERING_LEDGER_H
#define PIPEC_RUNTIME_CORE_METERING_LEDGER_H

#include "Core/Metering/Figures.h"

#include <array>
#include <atomic>
#include <deque>

namespace pipec::runtime {

class Recorder;
struct Meter;
struct PipelinePlan;
struct StagePlan;

using Nanos = int64_t;

/// What a stage is doing. Where several hold, the first counts. With none, it waits for output.
enum class State : uint8_t { Busy, AwaitsThread, AwaitsInput };
constexpr size_t kStates = 3;

/// The consumer's come first.
constexpr uint32_t kStepAccount = 0, kWaitAccount = 1;

struct Account {
  Recorder &recorder;
  Meter &meter;
  const uint32_t number;
  /// All that is known of it beforehand.
  PartFigures facts;
  /// A kernel does not say which of its resizes it calls, so they are told apart by this.
  std::optional<std::array<int64_t, 2>> target;

  std::atomic<int64_t> calls = 0, bytes = 0, wholeBytes = 0;
  /// The time of calls that came too fast for a Charge each: of the brief ones, and of those that
  /// may have slept. Their kernel's account has it too.
  std::atomic<Nanos> brief = 0, stalled = 0;

  // The recorder's lock guards the writing of these.
  int threads = 0;
  Nanos since = 0, busy = 0, cpu = 0;
  std::atomic<Nanos> threadTime = 0;
};

struct Meter {
  Account *find(Work work) const {
    for (Account *account : accounts)
      if (account->facts.work == work)
        return account;
    return nullptr;
  }

  Account *findResize(int64_t height, int64_t width) const {
    Account *found = nullptr;
    for (Account *account : accounts)
      if (account->facts.work == Work::Resize &&
          (account->target ? account->target == std::array{height, width} : !found))
        found = account;
    return found;
  }

  StageFigures facts;
  /// The bytes of an element, if its type says.
  std::optional<int64_t> staticBytes;
  /// A cheap stage of a nested dataset, whose instances may be too brief to time. Only its jobs
  /// are, and the rest counts for the stage that holds it.
  bool isFolded = false;
  /// The last prefetch, which only hands chunks over. It waits when the consumer does.
  bool delivers = false;
  /// The first takes all that no other claims.
  std::vector<Account *> accounts;
  /// One of those, if the stage has a kernel: for the page faults in its results.
  Account *paging = nullptr;
  /// One of those, if all the stage's jobs on the threads that compute are for it.
  Account *computing = nullptr;

  std::atomic<int64_t> elements = 0, length = -1;
  std::atomic<bool> isOpen = false, isAddressed = false;
  /// Sums over the takes from its queue.
  std::atomic<int64_t> takes = 0, queuedRows = 0, readyRows = 0;

  /// How many threads or jobs are in each State.
  std::array<std::atomic<int>, kStates> counts = {};

  // The recorder's lock guards these.
  /// For how long each State was the stage's.
  std::array<Nanos, kStates> times = {};
  Nanos since = 0;
  int peakThreads = 0;
};

struct Ledger {
  Ledger(Recorder &recorder, const PipelinePlan &plan);

  /// By the numbers of the stages. The first is the pipeline's setup.
  std::deque<Meter> meters;
  Meter consumer;
  std::deque<Account> accounts;
  /// By site. Null for a call that is not in a stage's body.
  std::vector<Account *> builtins, externs;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_LEDGER_H
