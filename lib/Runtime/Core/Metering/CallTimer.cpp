// The stride follows the time between calls and not their length. So an extern that is mostly fast,
// but slow enough now and then to matter, comes to be timed in every call.

#include "Core/Metering/CallTimer.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

/// A Charge in this time costs under a hundredth.
constexpr Nanos kChargeInterval = 25'000;
constexpr Nanos kSampleInterval = 100'000;
/// The calls of an extern may differ far more from one another.
constexpr Nanos kBlockingSampleInterval = 4'000;
constexpr int64_t kLongestStride = 1024;

bool mayBlock(const Account &account) {
  return account.facts.work == Work::Extern || account.facts.work == Work::Read;
}

/// What two readings in a row differ by.
Nanos measureClockCost() {
  std::array<Nanos, 31> costs = {};
  for (Nanos &cost : costs) {
    Nanos start = readClock();
    cost = readClock() - start;
  }
  std::ranges::sort(costs);
  return costs[costs.size() / 2];
}

} // namespace

CallTimer::~CallTimer() {
  for (const Tally &tally : std::span(tallies).first(used)) {
    tally.account->calls.fetch_add(tally.granted - tally.countdown, kRelaxed);
    tally.account->bytes.fetch_add(tally.bytes, kRelaxed);
    tally.account->brief.fetch_add(tally.brief, kRelaxed);
    tally.account->stalled.fetch_add(tally.stalled, kRelaxed);
  }
}

CallTimer::Tally *CallTimer::addTally(Account *account) {
  if (!account || &account->meter != &kernel.meter || used == tallies.size())
    return nullptr;
  int64_t calls = account->calls.load(kRelaxed);
  Nanos spent = 0;
  for (const Account *each : kernel.meter.accounts)
    if (each->facts.work != Work::Open)
      spent += each->threadTime.load(kRelaxed);
  Nanos interval = calls == 0 ? kChargeInterval : spent / calls + 1;
  bool isCharged = interval >= kChargeInterval;
  Nanos wanted = mayBlock(*account) ? kBlockingSampleInterval : kSampleInterval;
  // An even stride would miss what happens in every other call.
  int64_t stride = isCharged ? 1 : std::min(wanted / interval, kLongestStride) | 1;
  // The count goes on from the last job, or each would time its first and coldest call.
  return &(tallies[used++] = {account, isCharged, stride, stride - calls % stride});
}

void CallTimer::Tally::addSample(Nanos time) {
  static const Nanos clockCost = measureClockCost();
  if (time < 2 * kChargeInterval)
    brief += std::max<Nanos>(time - clockCost, 0) * stride;
  // Any other long call has lost its core, and says nothing of the rest.
  else if (mayBlock(*account))
    stalled += time * stride;
}

void CallTimer::noteDecode(const char *data, int64_t pixels, int64_t pixelBytes) const {
  if (Account *account = find(Work::Decode))
    account->wholeBytes.fetch_add(
        (data == latestImage.first ? std::max(latestImage.second, pixels) : pixels) * pixelBytes,
        kRelaxed);
}

} // namespace pipec::runtime
