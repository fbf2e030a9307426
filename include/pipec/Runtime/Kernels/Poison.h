// Tells AddressSanitizer which parts of reused memory nobody may touch. In any other build, these
// do nothing.

#ifndef PIPEC_RUNTIME_KERNELS_POISON_H
#define PIPEC_RUNTIME_KERNELS_POISON_H

#include <cstdint>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace pipec::runtime {

#ifdef __SANITIZE_ADDRESS__

/// The bytes that stay poisoned behind an allocation.
constexpr int64_t kRedZone = 16;
/// The sanitizer tracks words of this size, so two allocations must not share one.
constexpr int64_t kPoisonGrain = 8;

inline void poison(const void *start, int64_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void unpoison(const void *start, int64_t bytes) {
  __asan_unpoison_memory_region(start, bytes);
}

#else

constexpr int64_t kRedZone = 0;
constexpr int64_t kPoisonGrain = 1;

inline void poison(const void *, int64_t) {}
inline void unpoison(const void *, int64_t) {}

#endif

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_KERNELS_POISON_H
