// Times rounds of epochs, and prints the same line of JSON as the peers' scripts.

#ifndef PIPEC_BENCH_ROUNDS_H
#define PIPEC_BENCH_ROUNDS_H

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>

namespace pipec::bench {

using Clock = std::chrono::steady_clock;

inline double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// getrusage would count the process that started this one too.
inline int64_t peakResidentBytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:")
      status >> kibibytes;
  return kibibytes * 1024;
}

struct Report {
  std::string version;
  std::string setting;
  double firstBatchSeconds = 0;
  int64_t epochSamples = 0;
  /// JSON objects, separated by commas.
  std::string fields;
};

/// After a round that warms up, times each as the fewest epochs that last `leastSeconds`.
/// `runEpoch` returns its count of samples.
template <typename RunEpoch>
void timeRounds(const Report &report, int rounds, double leastSeconds, const RunEpoch &runEpoch) {
  auto runRound = [&](Clock::time_point start) {
    int64_t samples = runEpoch();
    while (secondsSince(start) < leastSeconds)
      samples += runEpoch();
    return samples;
  };
  runRound(Clock::now());

  std::ostringstream json;
  json << R"({"rounds": [)";
  std::clock_t cpuStart = std::clock();
  for (int round = 0; round < rounds; ++round) {
    Clock::time_point start = Clock::now();
    int64_t samples = runRound(start);
    json << (round ? ", [" : "[") << samples << ", " << secondsSince(start) << "]";
  }
  json << R"(], "cpu_seconds": )" << static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC
       << R"(, "peak_bytes": )" << peakResidentBytes() << R"(, "version": ")" << report.version
       << R"(", "setting": ")" << report.setting << R"(", "first_batch_seconds": )"
       << report.firstBatchSeconds << R"(, "epoch_samples": )" << report.epochSamples
       << R"(, "fields": [)" << report.fields << "]}";
  std::puts(json.str().c_str());
}

} // namespace pipec::bench

#endif // PIPEC_BENCH_ROUNDS_H
