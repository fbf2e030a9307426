// What the machine and the environment allow this process.

#ifndef PIPEC_RUNTIME_CORE_MACHINE_H
#define PIPEC_RUNTIME_CORE_MACHINE_H

#include <cstdint>
#include <optional>
#include <string>

namespace pipec::runtime {

/// Throws Error if the variable is set to anything but a whole number from `minimum` up.
std::optional<int> environmentInteger(const char *name, int minimum);

/// The least limits on a process's control groups and their ancestors, in either version.
struct GroupLimits {
  std::optional<int64_t> cores;
  /// Less what the group is using.
  std::optional<int64_t> memory;
};
GroupLimits readGroupLimits(const std::string &membership = "/proc/self/cgroup",
                            const std::string &mount = "/sys/fs/cgroup");

/// How many of so many threads can compute at once. More would only evict each other's data from
/// the caches, unless PIPEC_OVERSUBSCRIBE asks for them, as tests do.
int usefulThreads(int threads);

/// This rank's share of the cores that the affinity mask and the control group allow.
int availableCores();

/// This rank's share of the memory that is free or reclaimable, in bytes.
int64_t availableMemory();

/// Grows in the child of each `fork` after the first call. A child has none of the threads.
int forkDepth();

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_MACHINE_H
