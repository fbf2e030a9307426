// Memory that a thread reuses from one image to the next.

#ifndef PIPEC_RUNTIME_KERNELS_SCRATCHBUFFER_H
#define PIPEC_RUNTIME_KERNELS_SCRATCHBUFFER_H

#include "pipec/Runtime/Kernels/Poison.h"

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace pipec::runtime {

/// Uninitialised bytes, aligned to a cache line. Meant to be `thread_local`: only one thread may
/// use and destroy it.
class ScratchBuffer {
public:
  ScratchBuffer() = default;
  ScratchBuffer(const ScratchBuffer &) = delete;
  ~ScratchBuffer() { release(); }

  /// Returns room for `count` elements. What the buffer held before is lost.
  template <typename T>
  T *reserve(size_t count) {
    size_t bytes = count * sizeof(T);
    // One giant image must not pin its memory to the thread for the rest of the run.
    bool wasteful = capacity > kLarge && bytes < capacity / 8;
    if (bytes > capacity || wasteful) {
      release();
      memory.reset(::operator new(bytes + bytes / 4, kAlignment));
      capacity = bytes + bytes / 4;
      if (capacity > kLarge)
        nextLarge = std::exchange(firstLarge, this);
    }
    poison(memory.get(), capacity);
    unpoison(memory.get(), bytes);
    return static_cast<T *>(memory.get());
  }

  /// What this thread's large buffers hold.
  static size_t largeBytes() {
    size_t bytes = 0;
    for (const ScratchBuffer *buffer = firstLarge; buffer; buffer = buffer->nextLarge)
      bytes += buffer->capacity;
    return bytes;
  }

  /// Frees them. None may be in use.
  static void releaseLarge() {
    while (firstLarge)
      firstLarge->release();
  }

private:
  static constexpr size_t kLarge = size_t{2} << 20;
  static constexpr std::align_val_t kAlignment{64};

  struct Release {
    void operator()(void *memory) const { ::operator delete(memory, kAlignment); }
  };

  void release() {
    for (ScratchBuffer **link = &firstLarge; capacity > kLarge && *link;
         link = &(*link)->nextLarge) {
      if (*link == this) {
        *link = nextLarge;
        break;
      }
    }
    memory.reset();
    capacity = 0;
  }

  static inline thread_local ScratchBuffer *firstLarge = nullptr;

  ScratchBuffer *nextLarge = nullptr;
  std::unique_ptr<void, Release> memory;
  size_t capacity = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_KERNELS_SCRATCHBUFFER_H
