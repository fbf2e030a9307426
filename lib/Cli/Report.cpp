// What a run did, as a summary for people and as JSON.

#include "pipec/Cli/Report.h"

#include "pipec/Cli/Units.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cmath>
#include <ctime>
#include <fstream>

namespace pipec::cli {
namespace {

std::string countOf(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", formatCount(count), noun, count == 1 ? "" : "s");
}

} // namespace

std::string RunReport::summary() const {
  return fmt::format(
      "{} ({}) in {} on {}: {} samples/s{}", countOf(stats.outputs, "output"),
      countOf(stats.samples, "sample"), formatDuration(seconds), countOf(threads, "thread"),
      formatCount(seconds > 0 ? std::llround(stats.samples / seconds) : 0),
      stats.skipped > 0 ? "; skipped " + countOf(stats.skipped, "faulty element") : "");
}

std::string RunReport::json() const {
  std::vector<std::string> members;
  auto add = [&](std::string_view key, const auto &value) {
    members.push_back(fmt::format("\"{}\": {}", key, value));
  };
  add("outputs", stats.outputs);
  add("samples", stats.samples);
  add("skipped", stats.skipped);
  add("seconds", seconds);
  add("epoch_seconds", fmt::format("[{}]", fmt::join(epochSeconds, ", ")));
  add("cpu_seconds", cpuSeconds);
  add("peak_rss_bytes", peakRssBytes);
  add("threads", threads);
  add("wait_seconds", stats.consumerWaitSeconds);
  add("first_output_seconds", firstOutputSeconds);
  add("first_wait_seconds", firstWaitSeconds);
  add("decodes", stats.decodes);
  add("decoded_pixels", stats.decodedPixels);
  add("files_read", stats.filesRead);
  add("bytes_read", stats.bytesRead);
  add("cache_hits", stats.cacheHits);
  add("cache_misses", stats.cacheMisses);
  add("cache_bytes", stats.cacheBytes);
  add("disk_cache_hits", stats.diskCacheHits);
  add("extern_calls", stats.externCalls);
  add("tasks", stats.tasks);
  add("buffer_allocations", stats.bufferAllocations);
  add("peak_buffer_bytes", stats.peakBufferBytes);
  if (device) {
    add("device", *device);
    add("device_bytes", stats.deviceBytes);
    add("staged_bytes", stats.stagedBytes);
    add("launches", stats.launches);
    add("device_allocations", stats.deviceAllocations);
  }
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
