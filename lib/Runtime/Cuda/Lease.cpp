// Orders the consumer's streams after a chunk's work, and the next chunk's work after them.

#include "Cuda/Lease.h"

#include "Core/Messages.h"

#include <algorithm>

namespace pipec::runtime::cuda {
namespace {

void refuseForkedChild(const Device &device) {
  if (device.isInherited())
    throw usageError("a batch on a GPU cannot be used in the child of a fork");
}

} // namespace

class Lease::Holder {
public:
  Holder(std::shared_ptr<Lease> owner, int64_t bytes)
      : lease(std::move(owner)), block(lease->pool->take(bytes)) {}
  Holder(const Holder &) = delete;

  ~Holder() {
    if (lease->device().isInherited())
      return;
    std::unique_lock lock(lease->mutex);
    FencePtr fence = lease->fence;
    lock.unlock();
    lease->pool->give(block, std::move(fence));
  }

  const std::shared_ptr<Lease> lease;
  const DevicePool::Block block;
};

std::byte *Lease::allocate(int64_t bytes, Payloads &owner) {
  auto holder = std::make_shared<Holder>(shared_from_this(), bytes);
  owner.borrow(holder);
  totalBytes += holder->block.capacity;
  return holder->block.data;
}

void Lease::useOn(Stream stream) {
  refuseForkedChild(device());
  device().requireOwn(stream);
  std::lock_guard lock(mutex);
  // A handle can mean another stream on each thread, so the wait is queued even if it is known.
  ready->precede(stream);
  if (std::ranges::count(streams, stream) == 0)
    streams.push_back(stream);
}

void Lease::copyToHost(void *target, const void *source, int64_t bytes) const {
  refuseForkedChild(device());
  ready->wait();
  if (bytes == 0)
    return;
  Current current(device());
  driver().memcpyDtoHAsync(target, source, bytes, device().readbackStream());
  driver().streamSynchronize(device().readbackStream());
}

void Lease::end() {
  if (device().isInherited())
    return;
  std::lock_guard lock(mutex);
  if (!streams.empty())
    fence = pool->fence(streams);
}

} // namespace pipec::runtime::cuda
