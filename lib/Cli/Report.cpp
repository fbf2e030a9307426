// What a run did, as a summary for people and as JSON.

#include "pipec/Cli/Report.h"

#include "pipec/Support/Numerals.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cmath>
#include <ctime>
#include <fstream>

namespace pipec::cli {

std::string RunReport::summary() const {
  return fmt::format(
      "{} ({}) in {} on {}: {} samples/s{}", withNoun(stats.outputs, "output"),
      withNoun(stats.samples, "sample"), spellSeconds(seconds), withNoun(threads, "thread"),
      withCommas(seconds > 0 ? std::llround(stats.samples / seconds) : 0),
      stats.skipped > 0 ? "; skipped " + withNoun(stats.skipped, "faulty element") : "");
}

std::string RunReport::json() const {
  std::vector<std::string> members;
  auto add = [&](std::string_view key, const auto &value) {
    members.push_back(fmt::format("\"{}\": {}", key, value));
  };
  for (const LoaderStats::Entry &entry : stats.entries())
    std::visit([&](auto number) { add(entry.name, number); }, entry.value);
  add("seconds", seconds);
  add("epoch_seconds", fmt::format("[{}]", fmt::join(epochSeconds, ", ")));
  add("cpu_seconds", cpuSeconds);
  add("peak_rss_bytes", peakRssBytes);
  add("threads", threads);
  add("first_output_seconds", firstOutputSeconds);
  add("first_wait_seconds", firstWaitSeconds);
  if (device)
    add("device", *device);
  if (profiler)
    add("profile", profiler->profile().json());
  if (digest)
    add("digest", fmt::format("\"{}\"", *digest));
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

double processCpuSeconds() {
  timespec time = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int64_t processPeakRssBytes() {
  // getrusage is second best: its figure survives exec, and so may be that of a large parent.
  std::ifstream status("/proc/self/status");
  int64_t kib = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:" && status >> kib)
      return kib * 1024;
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

} // namespace pipec::cli
