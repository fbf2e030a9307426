// Nothing here allocates, since jobs report from where they cannot fail.

#include "Core/Metering/History.h"

#include <algorithm>

namespace pipec::runtime {

void History::addLoad(uint32_t account, Nanos begin, Nanos end, int threads) {
  while (static_cast<size_t>(end >> binShift) >= kBins)
    halveResolution();
  for (Nanos bin = begin >> binShift; begin < end; ++bin) {
    Nanos stop = std::min(end, (bin + 1) << binShift);
    bins[account * kBins + bin] += (stop - begin) * threads;
    begin = stop;
  }
}

void History::halveResolution() {
  for (auto row = bins.begin(); row != bins.end(); row += kBins) {
    for (size_t bin = 0; bin < kBins / 2; ++bin)
      row[bin] = row[2 * bin] + row[2 * bin + 1];
    std::fill_n(row + kBins / 2, kBins / 2, 0);
  }
  ++binShift;
}

void History::addSpan(const Span &span) {
  if (spans.size() < kMostSpans)
    return spans.push_back(span);
  displacedUpTo = std::max(displacedUpTo, spans[oldest].end);
  spans[oldest] = span;
  oldest = (oldest + 1) % kMostSpans;
}

} // namespace pipec::runtime
