// When each account was in use: coarsely for the whole run, and exactly for its latest part. Its
// size is fixed, however long the run.

#ifndef PIPEC_RUNTIME_CORE_METERING_HISTORY_H
#define PIPEC_RUNTIME_CORE_METERING_HISTORY_H

#include "Core/Metering/Ledger.h"

#include <span>

namespace pipec::runtime {

/// A stretch of one thread's time.
struct Span {
  Nanos begin = 0, end = 0;
  Nanos cpu = 0;
  uint32_t account = 0;
  /// Zero for the consumer's steps and waits.
  uint32_t thread = 0;
};

/// Times count from the start of the run.
class History {
public:
  static constexpr size_t kBins = 1024;
  static constexpr size_t kMostSpans = size_t{1} << 17;

  explicit History(size_t accounts) : bins(accounts * kBins) { spans.reserve(kMostSpans); }

  /// So many threads were in the account throughout.
  void addLoad(uint32_t account, Nanos begin, Nanos end, int threads);
  /// Displaces the oldest, once there are kMostSpans.
  void addSpan(const Span &span);

  /// It doubles whenever the run outgrows the bins.
  Nanos binLength() const { return Nanos{1} << binShift; }
  /// The threads' time in each bin.
  std::span<const Nanos> binsOf(uint32_t account) const { return {&bins[account * kBins], kBins}; }

  /// In no order.
  const std::vector<Span> &latestSpans() const { return spans; }
  /// No span that ends after this has been displaced.
  Nanos spansFrom() const { return displacedUpTo; }

private:
  void halveResolution();

  std::vector<Nanos> bins;
  int binShift = 10;
  std::vector<Span> spans;
  size_t oldest = 0;
  Nanos displacedUpTo = 0;
};

/// What a timeline or a trace is drawn from.
struct Chronicle {
  RunFigures figures;
  History history;
  Nanos length = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_HISTORY_H
