// Registers the pool's own mappings, rather than ask the driver for memory. They then have huge
// pages, and stay mapped under a worker while the driver shuts down at exit.

#include "Cuda/PinnedRing.h"

#include "Core/Messages.h"

#include <sys/mman.h>

namespace pipec::runtime::cuda {

class PinnedRing::Registry final : public BlockWatcher {
public:
  Registry(Context &context, std::shared_ptr<Device> device)
      : context(context), device(std::move(device)) {}

  /// A block that cannot be locked still works: the driver then copies it once more.
  void mapped(std::byte *block, int64_t bytes) override {
    // After a fork, copy-on-write could part the parent from the pages that the GPU reads.
    madvise(block, bytes, MADV_DONTFORK);
    Current current(*device);
    Result result = driver().memHostRegister.attempt(block, bytes, 0);
    ++context.counters.deviceAllocations;
    if (result != kSuccess && result != kDeinitialized && !hasWarned.exchange(true))
      context.warn("", fmt::format("cannot pin {} of host memory, so copies to the GPU are slower: "
                                   "{}",
                                   spellBytes(bytes), describe(result)));
    std::lock_guard lock(mutex);
    blocks[block] = {block + bytes, result == kSuccess};
  }

  void unmapping(std::byte *block) override {
    std::unique_lock lock(mutex);
    bool isLocked = blocks.extract(block).mapped().isLocked;
    lock.unlock();
    Current current(*device);
    if (isLocked)
      driver().memHostUnregister.attempt(block);
  }

  bool holds(const std::byte *data, int64_t bytes) const {
    std::lock_guard lock(mutex);
    auto next = blocks.upper_bound(data);
    return next != blocks.begin() && std::less_equal()(data + bytes, std::prev(next)->second.end);
  }

private:
  struct Block {
    const std::byte *end;
    bool isLocked;
  };

  /// Only a living loader maps blocks.
  Context &context;
  const std::shared_ptr<Device> device;
  std::atomic<bool> hasWarned = false;
  mutable std::mutex mutex; ///< Guards what follows.
  std::map<const std::byte *, Block> blocks;
};

PinnedRing::PinnedRing(Context &context, std::shared_ptr<Device> device)
    : registry(std::make_shared<Registry>(context, std::move(device))),
      buffers(std::make_shared<BufferPool>(context.pool, registry)) {}

PinnedRing::~PinnedRing() { buffers->close(); }

std::byte *PinnedRing::allocate(int64_t bytes, Payloads &owner) {
  return owner.adopt(buffers->allocate(bytes));
}

bool PinnedRing::holds(const void *data, int64_t bytes) const {
  return registry->holds(static_cast<const std::byte *>(data), bytes);
}

} // namespace pipec::runtime::cuda
