// Memory that a thread reuses from one image to the next.

#ifndef PIPEC_RUNTIME_KERNELS_SCRATCHBUFFER_H
#define PIPEC_RUNTIME_KERNELS_SCRATCHBUFFER_H

#include "pipec/Runtime/Kernels/Poison.h"

#include <cstddef>
#include <memory>
#include <new>

namespace pipec::runtime {

/// Uninitialised bytes, aligned to a cache line. Meant to be `thread_local`.
class ScratchBuffer {
public:
  /// Returns room for `count` elements. What the buffer held before is lost.
  template <typename T>
  T *reserve(size_t count) {
    size_t bytes = count * sizeof(T);
    // One giant image must not pin its memory to the thread for the rest of the run.
    bool wasteful = capacity > kAlwaysKept && bytes < capacity / 8;
    if (bytes > capacity || wasteful) {
      memory.reset();
      capacity = 0;
      memory.reset(::operator new(bytes + bytes / 4, kAlignment));
      capacity = bytes + bytes / 4;
    }
    poison(memory.get(), capacity);
    unpoison(memory.get(), bytes);
    return static_cast<T *>(memory.get());
  }

private:
  static constexpr size_t kAlwaysKept = size_t{16} << 20;
  static constexpr std::align_val_t kAlignment{64};

  struct Release {
    void operator()(void *memory) const { ::operator delete(memory, kAlignment); }
  };

  std::unique_ptr<void, Release> memory;
  size_t capacity = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_KERNELS_SCRATCHBUFFER_H
