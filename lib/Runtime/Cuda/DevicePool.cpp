// Chooses between waiting for a block and allocating another. Waiting for the step that was queued
// last would end the overlap; never waiting would let a consumer that queues far ahead of the GPU
// fill it with batches.

#include "Cuda/DevicePool.h"

#include "Core/BufferPool.h"
#include "Core/Messages.h"
#include "Core/Type.h"

#include <algorithm>

namespace pipec::runtime::cuda {
namespace {

/// The stream waits for a step only if this many are queued behind it, which then hide the copy.
constexpr int64_t kStepsOfCover = 2;
constexpr int64_t kIdleChunks = 16;
constexpr int64_t kAlwaysKept = 64 << 20;
/// No device has more, and rounding it up cannot overflow.
constexpr int64_t kMostBytes = int64_t{1} << 56;

bool hasPassed(const Fence &fence) { return std::ranges::all_of(fence.events, &Event::hasPassed); }

} // namespace

DevicePool::Block DevicePool::take(int64_t bytes) {
  int64_t capacity = sizeClass(bytes < 0 ? kMostBytes : std::min(bytes, kMostBytes));
  capacity = ceilDivide(capacity, kDeviceAlignment) * kDeviceAlignment;
  if (std::optional<Block> block = reuse(capacity, kStepsOfCover))
    return *block;

  Current current(*device);
  void *data = nullptr;
  Result result = driver().memAlloc.attempt(&data, capacity);
  if (result == kOutOfMemory) {
    if (std::optional<Block> block = reuse(capacity, 0))
      return *block;
    freeIdle(0);
    result = driver().memAlloc.attempt(&data, capacity);
  }
  if (result == kOutOfMemory) {
    size_t free = 0, total = 0;
    driver().memGetInfo(&free, &total);
    throw Error(ErrorKind::Memory,
                fmt::format("{} is out of memory: a tensor needs {}, and {} of {} is free; this "
                            "loader and its batches hold {}",
                            device->name(), spellBytes(capacity), spellBytes(free),
                            spellBytes(total), spellBytes(heldBytes)));
  }
  check(result, driver().memAlloc.name);
  ++allocationCount;
  heldBytes += capacity;
  return {static_cast<std::byte *>(data), capacity};
}

/// Prefers a block that is free now to the oldest of those that will be.
std::optional<DevicePool::Block> DevicePool::reuse(int64_t capacity, int64_t leastAge) {
  std::lock_guard lock(mutex);
  auto chosen = idle.end();
  const Fence *pending = nullptr;
  for (auto it = idle.lower_bound(capacity); it != idle.end() && it->first < 2 * capacity; ++it) {
    FencePtr &fence = it->second.fence;
    if (!fence || (fence.get() != pending && hasPassed(*fence))) {
      fence = nullptr;
      chosen = it;
      break;
    }
    pending = fence.get();
    if (fenceCount - fence->serial >= leastAge &&
        (chosen == idle.end() || fence->serial < chosen->second.fence->serial))
      chosen = it;
  }
  if (chosen == idle.end())
    return std::nullopt;
  if (const FencePtr &fence = chosen->second.fence)
    for (const Event &event : fence->events)
      event.precede(device->stream());
  Block block = {chosen->second.data, chosen->first};
  idleBytes -= block.capacity;
  idle.erase(chosen);
  return block;
}

void DevicePool::give(Block block, FencePtr fence) {
  // After a fork, a thread that no longer exists may hold the lock.
  if (device->isInherited())
    return;
  std::unique_lock lock(mutex);
  idle.emplace(block.capacity, Idle{block.data, std::move(fence)});
  idleBytes += block.capacity;
  bool isWanted = !isClosed;
  lock.unlock();
  if (!isWanted)
    freeIdle(0);
}

FencePtr DevicePool::fence(const std::vector<Stream> &streams) {
  try {
    auto fence = std::make_shared<Fence>();
    // This may be another thread than used its own default stream. The legacy one follows them all.
    for (Stream stream : streams)
      fence->events.emplace_back(
          device, reinterpret_cast<uintptr_t>(stream) == kStreamPerThread ? nullptr : stream);
    fence->serial = ++fenceCount;
    return fence;
  } catch (const std::exception &) {
    Current current(*device);
    driver().ctxSynchronize.attempt();
    return nullptr;
  }
}

void DevicePool::trim(int64_t chunkBytes) {
  std::unique_lock lock(mutex);
  largestChunk = std::max(largestChunk, chunkBytes);
  int64_t limit = kIdleChunks * largestChunk + kAlwaysKept;
  bool isOver = idleBytes > limit;
  lock.unlock();
  if (isOver)
    freeIdle(limit / 2);
}

void DevicePool::close() {
  if (device->isInherited())
    return;
  {
    std::lock_guard lock(mutex);
    isClosed = true;
  }
  freeIdle(0);
}

/// `cuMemFree` may wait for the work that uses a block, but does not promise to.
void DevicePool::freeIdle(int64_t keptBytes) {
  IdleBlocks freed;
  for (std::lock_guard lock(mutex); idleBytes > keptBytes;)
    idleBytes -= freed.insert(idle.extract(std::prev(idle.end())))->first;
  if (freed.empty())
    return;
  Current current(*device);
  driver().streamSynchronize.attempt(device->stream());
  for (const auto &[capacity, block] : freed) {
    if (block.fence)
      for (const Event &event : block.fence->events)
        driver().eventSynchronize.attempt(event.handle());
    driver().memFree.attempt(block.data);
    heldBytes -= capacity;
  }
}

} // namespace pipec::runtime::cuda
