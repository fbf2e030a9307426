// Keeps freed blocks by size class, so that a steady pipeline takes no page faults.

#include "Core/BufferPool.h"

#include "Core/Machine.h"
#include "Core/Messages.h"
#include "pipec/Abi.h"
#include "pipec/Runtime/Kernels/Poison.h"

#include <algorithm>
#include <bit>
#include <sched.h>
#include <sys/mman.h>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kSmallestMapping = 128 << 10;
/// From here up, each size class is whole pages.
constexpr int64_t kSmallestOwnMapping = 16 << 10;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kMostChunkBytes = 2 << 20;
/// A small budget still holds this many chunks.
constexpr int64_t kChunksPerBudget = 32;
/// An open dataset holds a few chunks and blocks, and all of them should leave half the budget.
constexpr int64_t kChunksPerDataset = 8;
/// Pinned blocks are dear to map again, so this much may lie idle beyond the budget.
constexpr int64_t kIdlePinnedBytes = 32 << 20;
constexpr int64_t kBlocksToChooseFrom = 16;

int64_t roundUp(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

/// Of a block's `capacity`, the first `bytes` are wanted now.
std::byte *systemAllocate(int64_t capacity, int64_t bytes, bool ownsPages) {
  if (capacity < kSmallestMapping && !ownsPages)
    return static_cast<std::byte *>(::operator new(capacity, std::align_val_t{PIPEC_ALIGNMENT}));
  int64_t slack = capacity >= kHugePage ? kHugePage : 0;
  void *mapping = mmap(nullptr, capacity + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)
    throw Error(ErrorKind::Memory, fmt::format("the system is out of memory: it refuses {} more",
                                               spellBytes(capacity)));
  auto *block = static_cast<std::byte *>(mapping);
  if (slack == 0)
    return block;
  auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(block) % kHugePage);
  if (head > 0)
    munmap(block, head);
  munmap(block + head + capacity, slack - head);
  // A huge page is resident whole, so one that is mostly padding would nearly double a block.
  int64_t huge = std::min(capacity, (bytes + kHugePage / 4) / kHugePage * kHugePage);
  madvise(block + head, huge, MADV_HUGEPAGE);
  madvise(block + head + huge, capacity - huge, MADV_NOHUGEPAGE);
  return block + head;
}

void systemFree(std::byte *block, int64_t capacity, bool ownsPages) {
  if (capacity < kSmallestMapping && !ownsPages)
    ::operator delete(block, std::align_val_t{PIPEC_ALIGNMENT});
  else
    munmap(block, capacity);
}

} // namespace

/// Four classes to each doubling. A block of most of a huge page takes whole ones.
int64_t sizeClass(int64_t bytes) {
  auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4);
  step = std::max<int64_t>(step, bytes > kHugePage * 3 / 4 ? kHugePage : PIPEC_ALIGNMENT);
  return roundUp(std::max<int64_t>(bytes, 1), step);
}

Buffer::~Buffer() {
  if (!pool)
    return;
  leaveBudget();
  if (block.data)
    pool->release(block, capacity);
  else
    pool->unbound -= capacity;
}

void Buffer::bind() {
  if (block.data)
    return;
  int64_t expected = capacity;
  block = pool->obtain(bytes, capacity);
  pool->unbound -= expected;
  if (isCharged && capacity != expected) {
    pool->chargeBlock(-bytes, -expected);
    pool->chargeBlock(bytes, capacity);
  }
}

void Buffer::leaveBudget() {
  if (std::exchange(isCharged, false))
    pool->chargeBlock(-bytes, -capacity);
}

// No address space is larger, and sums of sizes cannot then overflow.
BufferPool::BufferPool(int64_t budget)
    : budgetBytes(std::min(budget, int64_t{1} << 56)), createdAtDepth(forkDepth()),
      usualChunkBytes(std::min(kMostChunkBytes, budget / kChunksPerBudget)) {}

BufferPool::BufferPool(std::shared_ptr<BufferPool> parent, std::shared_ptr<BlockWatcher> watcher)
    : budgetBytes(parent->budget()), createdAtDepth(forkDepth()), parent(std::move(parent)),
      watcher(std::move(watcher)), usualChunkBytes(this->parent->chunkBytes()) {}

BufferPool::~BufferPool() { trimIdle(0); }

int64_t BufferPool::capacityFor(int64_t bytes) const {
  if (bytes < 0 || bytes > budgetBytes)
    throw overBudget("a buffer", bytes < 0 ? INT64_MAX : bytes);
  return sizeClass(std::max(bytes + kRedZone, watcher ? kSmallestOwnMapping : 0));
}

Buffer BufferPool::allocate(int64_t bytes) {
  int64_t capacity = capacityFor(bytes);
  Buffer::Block block = obtain(bytes, capacity);
  chargeBlock(bytes, capacity);
  return {shared_from_this(), block, bytes, capacity};
}

Buffer BufferPool::reserve(int64_t bytes) {
  int64_t capacity = capacityFor(bytes);
  chargeBlock(bytes, capacity);
  unbound += capacity;
  return {shared_from_this(), {}, bytes, capacity};
}

/// Raises `capacity` if it reuses a larger block.
Buffer::Block BufferPool::obtain(int64_t bytes, int64_t &capacity) {
  int cpu = sched_getcpu();
  std::byte *block = nullptr;
  {
    std::lock_guard lock(mutex);
    for (auto it = idle.lower_bound(capacity); it != idle.end() && it->first < 2 * capacity; ++it) {
      if (it->second.empty())
        continue;
      capacity = it->first;
      // To write over what another core has cached can take twice as long.
      auto latest = it->second.rbegin();
      auto older = latest + std::min(kBlocksToChooseFrom, std::ssize(it->second));
      auto own = std::ranges::find(latest, older, cpu, &Buffer::Block::cpu);
      auto chosen = std::prev((own == older ? latest : own).base());
      block = chosen->data;
      it->second.erase(chosen);
      countIdle(-capacity);
      break;
    }
    if (!block)
      trimIdle(roomForIdle() - capacity);
  }
  if (!block) {
    block = systemAllocate(capacity, bytes, watcher != nullptr);
    ++allocations;
    try {
      if (watcher)
        watcher->mapped(block, capacity);
    } catch (...) {
      systemFree(block, capacity, /*ownsPages=*/true);
      throw;
    }
    poison(block, capacity);
  }
  unpoison(block, bytes);
  return {block, cpu};
}

void BufferPool::chargeBlock(int64_t bytes, int64_t capacity) {
  charge(bytes);
  if (std::abs(capacity) >= kSmallestMapping)
    (parent ? parent->padding : padding) += capacity - bytes;
}

void BufferPool::expectOpenDatasets(int64_t count) {
  int64_t fitting = budgetBytes / kChunksPerDataset / std::max<int64_t>(count, 1);
  for (int64_t now = chunkBytes();
       fitting < now && !usualChunkBytes.compare_exchange_weak(now, fitting);) {
  }
}

void BufferPool::charge(int64_t bytes) {
  if (parent)
    parent->charge(bytes);
  int64_t now = used += bytes;
  for (int64_t peak = peakUsed.load(); now > peak && !peakUsed.compare_exchange_weak(peak, now);) {
  }
}

Error BufferPool::overBudget(const std::string &what, int64_t bytes,
                             const std::string &location) const {
  return {ErrorKind::Memory,
          fmt::format("{} needs {}, which is more than the memory budget of {} (--memory)", what,
                      spellBytes(bytes), spellBytes(budgetBytes)),
          location};
}

void BufferPool::requireScratch(const char *what, int64_t bytes) const {
  constexpr int64_t kAlwaysAllowed = 16 << 20;
  if (bytes > std::max(kAlwaysAllowed, budgetBytes))
    throw overBudget(what, bytes);
}

void BufferPool::close() {
  std::lock_guard lock(mutex);
  isClosed = true;
  trimIdle(0);
}

void BufferPool::release(Buffer::Block block, int64_t capacity) {
  poison(block.data, capacity);
  // After a fork, a thread that no longer exists may hold the lock.
  if (forkDepth() == createdAtDepth) {
    std::lock_guard lock(mutex);
    if (idleBytes + capacity <= idleLimit()) {
      try {
        idle[capacity].push_back(block);
        return countIdle(capacity);
      } catch (const std::bad_alloc &) {
        trimIdle(0);
      }
    }
  }
  free(block.data, capacity);
}

void BufferPool::free(std::byte *block, int64_t capacity) {
  unpoison(block, capacity);
  if (watcher)
    watcher->unmapping(block);
  systemFree(block, capacity, watcher != nullptr);
}

/// A consumer that drops many batches at once gets most of that memory back.
int64_t BufferPool::idleLimit() const {
  constexpr int64_t kAlwaysKept = 32 << 20;
  return isClosed ? 0 : std::min(roomForIdle(), 2 * peakUsed.load() + kAlwaysKept);
}

/// Pinned blocks come first: the others get what those leave.
int64_t BufferPool::roomForIdle() const {
  if (parent)
    return parent->room() + kIdlePinnedBytes;
  return room() + unbound - std::max<int64_t>(0, idlePinnedBytes - kIdlePinnedBytes);
}

void BufferPool::countIdle(int64_t bytes) {
  idleBytes += bytes;
  if (parent)
    parent->idlePinnedBytes += bytes;
}

void BufferPool::trimIdle(int64_t limit) {
  for (auto it = idle.rbegin(); it != idle.rend() && idleBytes > limit; ++it) {
    for (; !it->second.empty() && idleBytes > limit; it->second.pop_back()) {
      free(it->second.back().data, it->first);
      countIdle(-it->first);
    }
  }
}

std::byte *Arena::allocate(int64_t bytes, int64_t alignment) {
  int64_t step = std::max(alignment, kPoisonGrain);
  int64_t start = (offset + step - 1) & -step;
  if (buffers.empty() || bytes < 0 || bytes > buffers.back().size() - start) {
    guess.check(total, bytes);
    int64_t usual = std::min(nextBlock, largestBlock);
    buffers.push_back(pool->allocate(bytes < 0 ? bytes : std::max(bytes, usual)));
    nextBlock = 2 * buffers.back().size();
    start = 0;
    poison(buffers.back().data(), buffers.back().size());
  }
  unpoison(buffers.back().data() + start, bytes);
  offset = start + bytes + kRedZone;
  total += (bytes + alignment - 1) & -alignment;
  return buffers.back().data() + start;
}

void Arena::count(int64_t bytes) {
  guess.check(total, bytes);
  total += std::min(bytes, pool->budget());
}

void Arena::reset() {
  if (buffers.size() > 1) {
    buffers.clear();
    nextBlock = total;
  }
  for (const Buffer &buffer : buffers)
    poison(buffer.data(), std::min(offset, buffer.size()));
  offset = total = 0;
}

std::vector<Buffer> Arena::takeBuffers() {
  offset = total = 0;
  return std::exchange(buffers, {});
}

} // namespace pipec::runtime
