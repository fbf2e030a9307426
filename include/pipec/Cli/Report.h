// What a run did, as a summary for people and as JSON.

#ifndef PIPEC_CLI_REPORT_H
#define PIPEC_CLI_REPORT_H

#include "pipec/Runtime/Loader.h"
#include "pipec/Runtime/Profile.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pipec::cli {

struct RunReport {
  LoaderStats stats;
  /// The CUDA device that it delivered to.
  std::optional<int> device;
  int threads = 0;
  double seconds = 0;
  std::vector<double> epochSeconds;
  /// When the first output came, and how much of the consumer's waiting was for it.
  double firstOutputSeconds = 0, firstWaitSeconds = 0;
  double cpuSeconds = 0;
  int64_t peakRssBytes = 0;
  std::optional<std::string> digest;
  std::optional<Profiler> profiler;

  /// Each is one line, with no newline.
  std::string summary() const;
  std::string json() const;
};

/// The user and system time of this process so far.
double processCpuSeconds();

int64_t processPeakRssBytes();

} // namespace pipec::cli

#endif // PIPEC_CLI_REPORT_H
