// Reads the limits of the process from Linux.

#include "Core/Machine.h"

#include "Core/Messages.h"
#include "Core/Type.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <fstream>
#include <map>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

namespace pipec::runtime {
namespace {

/// A group that is nearly full may still swap, and no pipeline runs on a budget of nothing.
constexpr int64_t kLeastShareOfLimit = 16;

/// Empty where the file is missing or says "max" or -1.
std::optional<int64_t> readLimit(const std::string &path, int position = 0) {
  std::ifstream file(path);
  int64_t value = 0;
  for (int i = 0; i <= position; ++i)
    file >> value;
  return file && value > 0 ? std::optional(value) : std::nullopt;
}

void tighten(std::optional<int64_t> &limit, std::optional<int64_t> other) {
  if (other && (!limit || *other < *limit))
    limit = other;
}

void applyGroup(GroupLimits &limits, const std::string &folder) {
  auto applyQuota = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period)
      tighten(limits.cores, ceilDivide(*quota, *period));
  };
  applyQuota(readLimit(folder + "/cpu.max"), readLimit(folder + "/cpu.max", 1));
  applyQuota(readLimit(folder + "/cpu.cfs_quota_us"), readLimit(folder + "/cpu.cfs_period_us"));

  std::map<std::string, int64_t> counts;
  std::ifstream file(folder + "/memory.stat");
  for (std::string name; file >> name;)
    file >> counts[name];
  // Past memory.high the group is throttled. Version 1 also tells the limit of unseen ancestors.
  std::optional<int64_t> limit;
  for (const char *name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"})
    tighten(limit, readLimit(folder + name));
  if (int64_t inherited = counts["hierarchical_memory_limit"]; inherited > 0)
    tighten(limit, inherited);
  // Cached files give way, and these do not.
  int64_t used = counts.contains("anon") ? counts["anon"] + counts["shmem"]
                                         : counts["total_rss"] + counts["total_shmem"];
  if (limit)
    tighten(limits.memory, std::max(*limit - used, *limit / kLeastShareOfLimit));
}

int localRanks() { return environmentInteger("LOCAL_WORLD_SIZE", 1).value_or(1); }

} // namespace

std::optional<int> environmentInteger(const char *name, int minimum) {
  const char *variable = std::getenv(name);
  if (!variable || !*variable)
    return std::nullopt;
  std::string_view text = variable;
  int value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < minimum)
    throw usageError("the environment variable {} must be a whole number from {} up, but is '{}'",
                     name, minimum, text);
  return value;
}

GroupLimits readGroupLimits(const std::string &membership, const std::string &mount) {
  GroupLimits limits;
  std::ifstream file(membership);
  // Each line is "id:controllers:path". Version 2 names no controllers.
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      applyGroup(limits, fmt::format("{}/{}{}", mount, controllers, path));
    }
  }
  return limits;
}

static int coresInMask() {
  cpu_set_t mask;
  return sched_getaffinity(0, sizeof mask, &mask) == 0
             ? CPU_COUNT(&mask)
             : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

int usefulThreads(int threads) {
  bool oversubscribes = environmentInteger("PIPEC_OVERSUBSCRIBE", 0).value_or(0) != 0;
  return oversubscribes ? threads : std::clamp(coresInMask(), 1, threads);
}

int availableCores() {
  std::optional<int64_t> cores = coresInMask();
  tighten(cores, readGroupLimits().cores);
  return std::max<int>(1, *cores / localRanks());
}

int64_t availableMemory() {
  std::optional<int64_t> bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream file("/proc/meminfo");
  int64_t kibibytes = 0;
  for (std::string word; file >> word;)
    if (word == "MemAvailable:" && file >> kibibytes)
      tighten(bytes, kibibytes * 1024);
  tighten(bytes, readGroupLimits().memory);
  return *bytes / localRanks();
}

int forkDepth() {
  static std::atomic<int> depth = 0;
  [[maybe_unused]] static int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth.load(std::memory_order_relaxed);
}

} // namespace pipec::runtime
