// Each change of account ends a span of the thread's time.

#include "Core/Metering/Charge.h"

#include "Core/Metering/Recorder.h"

#include <algorithm>
#include <ctime>
#include <utility>

namespace pipec::runtime {
namespace {

/// Reading a thread's CPU time takes a system call. A span this short has hardly slept, so it is
/// taken to have computed throughout.
constexpr Nanos kShortSpan = 50'000;
/// The same for work that never sleeps, and can only lose its core.
constexpr Nanos kShortPooledSpan = 400'000;
/// Bounds what a wrong guess of that kind takes from the next long span.
constexpr Nanos kMostAssumed = 1'000'000;

std::atomic<uint32_t> threadCount = 0;

Nanos readCpuClock() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

struct ThreadClock {
  Span lap(Nanos shortSpan) {
    Nanos now = readClock();
    Span span{.begin = std::exchange(since, now), .end = now};
    Nanos length = span.end - span.begin;
    span.cpu = length;
    if (length < shortSpan && assumed < kMostAssumed) {
      assumed += length;
    } else {
      Nanos cpu = readCpuClock();
      Nanos used = cpu - std::exchange(cpuMark, cpu) - std::exchange(assumed, 0);
      if (length >= shortSpan)
        span.cpu = std::clamp<Nanos>(used, 0, length);
    }
    if (number == 0)
      number = ++threadCount;
    span.thread = number;
    return span;
  }

  /// `waiter` is a stage that starts (+1) or stops (-1) waiting for input.
  void move(Account *to, Account *waiter, int change) {
    Account *from = std::exchange(account, to);
    Span span = lap(from && from->facts.isPooled ? kShortPooledSpan : kShortSpan);
    // An extern may use a loader of its own.
    if (from && to && &from->recorder != &to->recorder) {
      from->recorder.move(from, nullptr, span, nullptr, 0);
      from = waiter = nullptr;
    }
    (to ? to : from)->recorder.move(from, to, span, waiter ? &waiter->meter : nullptr, change);
  }

  Account *account = nullptr;
  Nanos since = 0;
  Nanos cpuMark = 0;
  /// The short spans since `cpuMark`.
  Nanos assumed = 0;
  uint32_t number = 0;
};

constinit thread_local ThreadClock thisThread;

Account *waiterOf(Account *outer, const Account &inner) {
  return outer && &outer->meter != &inner.meter ? outer : nullptr;
}

} // namespace

Account *Charge::current() { return thisThread.account; }

void Charge::noteBytes(int64_t bytes) {
  if (Account *account = current())
    account->bytes.fetch_add(bytes, std::memory_order_relaxed);
}

Account *Charge::find(Work work) {
  Account *account = current();
  return account ? account->meter.find(work) : nullptr;
}

void Charge::begin(Account &account) {
  ThreadClock &thread = thisThread;
  previous = thread.account;
  isActive = previous != &account;
  if (isActive)
    thread.move(&account, waiterOf(previous, account), +1);
}

void Charge::end() {
  ThreadClock &thread = thisThread;
  thread.move(previous, waiterOf(previous, *thread.account), -1);
}

Pause::Pause(For what) : paused(thisThread.account), what(what) {
  if (paused)
    thisThread.move(nullptr, what == For::Input ? paused : nullptr, +1);
}

Pause::~Pause() {
  if (paused)
    thisThread.move(paused, what == For::Input ? paused : nullptr, -1);
}

} // namespace pipec::runtime
