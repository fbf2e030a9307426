// Device memory that is reused, but never under a stream that may still touch it.

#ifndef PIPEC_RUNTIME_CUDA_DEVICE_POOL_H
#define PIPEC_RUNTIME_CUDA_DEVICE_POOL_H

#include "Cuda/Device.h"

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>

namespace pipec::runtime::cuda {

/// What `cuMemAlloc` gives, and so what every tensor on the device has.
constexpr int64_t kDeviceAlignment = 256;

/// Where each of the consumer's streams stood when it let go of some memory.
struct Fence {
  std::deque<Event> events;
  /// Counts the pool's fences.
  int64_t serial = 0;
};
using FencePtr = std::shared_ptr<const Fence>;

/// The device's own stream is the next to use any block, so only other streams need a fence.
class DevicePool {
public:
  struct Block {
    std::byte *data = nullptr;
    int64_t capacity = 0;
  };

  explicit DevicePool(std::shared_ptr<Device> device) : device(std::move(device)) {}
  ~DevicePool() { close(); }

  /// May make the device's stream wait, but not this thread. Throws Error.
  Block take(int64_t bytes);
  void give(Block block, FencePtr fence);
  /// Null if there is nothing left to wait for.
  FencePtr fence(const std::vector<Stream> &streams);

  /// Frees what a consumer that dropped many batches at once has left idle.
  void trim(int64_t chunkBytes);
  /// Frees the idle blocks, and each other one as it returns.
  void close();

  int64_t allocations() const { return allocationCount; }

  const std::shared_ptr<Device> device;

private:
  struct Idle {
    std::byte *data;
    FencePtr fence;
  };
  using IdleBlocks = std::multimap<int64_t, Idle>;

  std::optional<Block> reuse(int64_t capacity, int64_t leastAge);
  void freeIdle(int64_t keptBytes);

  std::atomic<int64_t> allocationCount = 0;
  std::atomic<int64_t> heldBytes = 0;
  std::atomic<int64_t> fenceCount = 0;

  std::mutex mutex; ///< Guards what follows.
  /// By capacity, and then in the order of their return.
  IdleBlocks idle;
  int64_t idleBytes = 0;
  int64_t largestChunk = 0;
  bool isClosed = false;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_DEVICE_POOL_H
