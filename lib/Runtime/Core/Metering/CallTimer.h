// Times the calls that one run of a kernel makes of the runtime and of externs.

#ifndef PIPEC_RUNTIME_CORE_METERING_CALL_TIMER_H
#define PIPEC_RUNTIME_CORE_METERING_CALL_TIMER_H

#include "Core/Metering/Recorder.h"

namespace pipec::runtime {

/// Calls that follow one another slowly are all timed. Of those that come faster, one in so many
/// is, and the rest are only counted.
class CallTimer {
public:
  /// `kernel` is the account of the generated code.
  explicit CallTimer(Account &kernel) : kernel(kernel) {}
  CallTimer(const CallTimer &) = delete;
  ~CallTimer();

  const Meter &meter() const { return kernel.meter; }
  Account *find(Work work) const { return kernel.meter.find(work); }

  /// The quick way for a site that has been through `time`: counts a call, and says whether it may
  /// go untimed. `key` is any number that tells the site from the kernel's others.
  bool skips(int64_t key) {
    const Shortcut &shortcut = shortcutOf(key);
    if (shortcut.key != key || !shortcut.tally || shortcut.tally->countdown == 1)
      return false;
    --shortcut.tally->countdown;
    return true;
  }

  /// Gives what `call` does, which is zero for a failure. `measure` gives the bytes of its results.
  template <typename Call, typename Measure>
  int64_t time(int64_t key, Account *account, Call call, Measure measure) {
    Tally *tally = tallyOf(account);
    shortcutOf(key) = {key, tally};
    if (!tally || --tally->countdown > 0)
      return call();
    tally->countdown = tally->stride;
    tally->granted += tally->stride;
    int64_t isSound = 0;
    if (tally->isCharged) {
      Charge charge(account);
      isSound = call();
    } else {
      Nanos start = readClock();
      isSound = call();
      tally->addSample(readClock() - start);
    }
    if (isSound && (tally->isCharged || tally->callBytes == 0))
      tally->callBytes = measure();
    tally->bytes += isSound ? tally->stride * tally->callBytes : 0;
    return isSound;
  }

  /// The kernel has run on so many, and written so much.
  void noteRows(int64_t rows, int64_t bytes) const {
    kernel.calls.fetch_add(rows, std::memory_order_relaxed);
    kernel.bytes.fetch_add(bytes, std::memory_order_relaxed);
  }
  /// A header has been read, and only a window of that image may be decoded.
  void noteImage(const char *data, int64_t pixels) { latestImage = {data, pixels}; }
  /// An image is being decoded, with so many pixels unless `noteImage` said otherwise.
  void noteDecode(const char *data, int64_t pixels, int64_t pixelBytes) const;

private:
  struct Tally {
    void addSample(Nanos time);

    Account *account = nullptr;
    bool isCharged = true;
    int64_t stride = 1, countdown = 1;
    /// The sum of the countdowns, so that a call need only count down.
    int64_t granted = countdown;
    int64_t bytes = 0;
    /// Of calls that come fast, only the first is measured.
    int64_t callBytes = 0;
    Nanos brief = 0, stalled = 0;
  };

  struct Shortcut {
    int64_t key = 0;
    Tally *tally = nullptr;
  };

  Shortcut &shortcutOf(int64_t key) {
    return shortcuts[static_cast<size_t>(key) % shortcuts.size()];
  }
  /// Null for an account that is not of this stage.
  Tally *tallyOf(Account *account) {
    for (Tally &tally : std::span(tallies).first(used))
      if (tally.account == account)
        return &tally;
    return addTally(account);
  }
  Tally *addTally(Account *account);

  Account &kernel;
  /// The time of any further accounts stays with the kernel's.
  std::array<Tally, 16> tallies;
  size_t used = 0;
  std::array<Shortcut, 32> shortcuts;
  std::pair<const char *, int64_t> latestImage;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_CALL_TIMER_H
