// Reusable, aligned memory that draws on a budget of bytes.

#ifndef PIPEC_RUNTIME_CORE_BUFFER_POOL_H
#define PIPEC_RUNTIME_CORE_BUFFER_POOL_H

#include "Core/ChunkLimit.h"
#include "pipec/Runtime/Error.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace pipec::runtime {

class BufferPool;

/// The capacity of a block that holds `bytes`.
int64_t sizeClass(int64_t bytes);

/// Hears of each block that a pool takes from the system or gives back, on any thread.
class BlockWatcher {
public:
  virtual ~BlockWatcher() = default;
  virtual void mapped(std::byte *block, int64_t bytes) = 0;
  virtual void unmapping(std::byte *block) = 0;
};

/// A block that returns to its pool. It may outlive the loader.
class Buffer {
public:
  Buffer(Buffer &&) noexcept = default;
  Buffer &operator=(Buffer &&) = delete;
  ~Buffer();

  /// Null while it is only reserved.
  std::byte *data() const { return block.data; }
  int64_t size() const { return bytes; }

  /// Gives a reserved buffer its memory. Throws Error.
  void bind();

  /// From now on the memory is the consumer's concern.
  void leaveBudget();

private:
  friend class BufferPool;
  struct Block {
    std::byte *data = nullptr;
    /// Where it was last taken to be filled, and so may still be cached.
    int cpu = -1;
  };

  Buffer(std::shared_ptr<BufferPool> pool, Block block, int64_t bytes, int64_t capacity)
      : pool(std::move(pool)), block(block), bytes(bytes), capacity(capacity) {}

  std::shared_ptr<BufferPool> pool;
  Block block;
  int64_t bytes;
  int64_t capacity;
  bool isCharged = true;
};

/// Allocation never waits, so a job never does. The budget is kept by not starting work for which
/// there is no room.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
public:
  explicit BufferPool(int64_t budget);
  /// A pool of blocks that share no page. Those in use also count against the budget of `parent`.
  BufferPool(std::shared_ptr<BufferPool> parent, std::shared_ptr<BlockWatcher> watcher);
  ~BufferPool();

  /// Throws Error if `bytes` alone exceeds the budget.
  Buffer allocate(int64_t bytes);
  /// The same, but the buffer only draws on the budget until it is bound. Work that binds when it
  /// starts gets a block that was in use a moment ago, however long it has been queued.
  Buffer reserve(int64_t bytes);

  /// Counts memory that lies elsewhere. A negative amount gives it back.
  void charge(int64_t bytes);

  bool hasRoom(int64_t bytes) const { return bytes <= room(); }
  /// Whatever holds rows for long should then copy them, since a row keeps its neighbours alive.
  bool isTight() const { return !hasRoom(budgetBytes / 2); }
  int64_t inUse() const { return used.load(); }
  int64_t budget() const { return budgetBytes; }
  int64_t peak() const { return peakUsed.load(); }
  int64_t systemAllocations() const { return allocations.load(); }

  /// The size for a chunk or a block of a file, so that many fit the budget.
  int64_t chunkBytes() const { return usualChunkBytes.load(std::memory_order_relaxed); }
  /// Makes those smaller if need be, since so many datasets will each hold some at once.
  void expectOpenDatasets(int64_t count);

  /// Says that `what`, as in "a batch", needs more than the budget.
  Error overBudget(const std::string &what, int64_t bytes, const std::string &location = {}) const;

  /// Throws Error if the temporaries for `what`, as in "the work on one element", are too large.
  void requireScratch(const char *what, int64_t bytes) const;

  /// Frees the idle blocks, and each other one as it returns.
  void close();

private:
  friend class Buffer;
  int64_t room() const { return budgetBytes - used.load() - padding.load(); }
  Buffer::Block obtain(int64_t bytes, int64_t &capacity);
  int64_t capacityFor(int64_t bytes) const;
  void chargeBlock(int64_t bytes, int64_t capacity);
  void release(Buffer::Block block, int64_t capacity);
  void free(std::byte *block, int64_t capacity);
  void trimIdle(int64_t limit);
  int64_t idleLimit() const;
  int64_t roomForIdle() const;
  void countIdle(int64_t bytes);

  const int64_t budgetBytes;
  const int createdAtDepth;
  const std::shared_ptr<BufferPool> parent;
  const std::shared_ptr<BlockWatcher> watcher;
  std::atomic<int64_t> used = 0;
  /// What the large blocks in use have beyond their buffers. It may be resident, so it takes room.
  std::atomic<int64_t> padding = 0;
  /// The capacity of the reserved buffers that have no block yet. Idle blocks will serve them.
  std::atomic<int64_t> unbound = 0;
  /// Of the pools that count against this one.
  std::atomic<int64_t> idlePinnedBytes = 0;
  std::atomic<int64_t> usualChunkBytes;
  std::atomic<int64_t> peakUsed = 0;
  std::atomic<int64_t> allocations = 0;

  std::mutex mutex; ///< Guards what follows.
  /// By capacity. The last to return is the first to go out, since it may still be in a cache.
  std::map<int64_t, std::vector<Buffer::Block>> idle;
  int64_t idleBytes = 0;
  bool isClosed = false;
};

/// Carves many allocations from few buffers. For one thread at a time.
class Arena {
public:
  /// Blocks grow from `firstBlock` to `largestBlock` bytes, unless one allocation needs more.
  /// One that holds the rows of a chunk is given the `guess` to check as it grows.
  Arena(BufferPool &pool, int64_t firstBlock, int64_t largestBlock, ChunkLimit::Guess guess = {})
      : pool(&pool), nextBlock(firstBlock), largestBlock(largestBlock), guess(guess) {}

  /// Never null. Throws Error.
  std::byte *allocate(int64_t bytes, int64_t alignment);

  /// Counts bytes that the same rows are about to take elsewhere. Throws Error.
  void count(int64_t bytes);

  const BufferPool &source() const { return *pool; }

  /// Frees every allocation, and keeps a block if that held them all.
  void reset();

  /// The bytes allocated since the last reset, with their padding.
  int64_t allocated() const { return total; }

  std::vector<Buffer> takeBuffers();

private:
  BufferPool *pool;
  int64_t nextBlock;
  int64_t largestBlock;
  ChunkLimit::Guess guess;
  std::vector<Buffer> buffers;
  int64_t offset = 0;
  int64_t total = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_BUFFER_POOL_H
