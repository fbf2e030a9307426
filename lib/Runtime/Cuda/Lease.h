// The device memory of one chunk, from its upload until the consumer lets go of it.

#ifndef PIPEC_RUNTIME_CUDA_LEASE_H
#define PIPEC_RUNTIME_CUDA_LEASE_H

#include "Core/Results.h"
#include "Cuda/DevicePool.h"

namespace pipec::runtime::cuda {

/// Payloads own the blocks, as they do buffers on the host, so one that only fed a kernel returns
/// to the pool as soon as that is queued. Those that are delivered return with a fence.
class Lease final : public NumberMemory, public std::enable_shared_from_this<Lease> {
public:
  explicit Lease(std::shared_ptr<DevicePool> pool) : pool(std::move(pool)) {}

  const Device &device() const { return *pool->device; }

  // These serve the job that fills the chunk, and throw Error.

  std::byte *allocate(int64_t bytes, Payloads &owner) override;
  int64_t allocatedBytes() const { return totalBytes; }
  /// Sleeps until the device has done what is queued so far.
  void awaitQueued() const { Event(pool->device, device().stream()).wait(); }
  /// Records the event, after all the work for the chunk.
  void seal() { ready.emplace(pool->device, device().stream()); }

  /// For each field that is a number: its column on the device. The cells stay on the host.
  std::vector<const std::byte *> scalars;
  /// Absent if the chunk failed before it was sealed.
  std::optional<Event> ready;

  // These serve the consumer, on any thread.

  /// Orders `stream` after the event, and the reuse of the memory after `stream`. Throws Error.
  void useOn(Stream stream);
  /// Waits for the event and the copy. Throws Error.
  void copyToHost(void *target, const void *source, int64_t bytes) const;
  /// No more work that uses the memory will be queued.
  void end();

private:
  class Holder;

  const std::shared_ptr<DevicePool> pool;
  int64_t totalBytes = 0;
  std::mutex mutex; ///< Guards what follows.
  std::vector<Stream> streams;
  FencePtr fence;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_LEASE_H
