// Keeps the budget when rows turn out far larger than the recent ones.

#ifndef PIPEC_RUNTIME_CORE_CHUNK_LIMIT_H
#define PIPEC_RUNTIME_CORE_CHUNK_LIMIT_H

#include <atomic>
#include <cstdint>
#include <mutex>

namespace pipec::runtime {

class BufferPool;

/// A chunk gets its rows before their size is known. One that overruns the budget is given up, the
/// limit on rows falls, and the loader asks for the same output in a new attempt at the pass.
class ChunkLimit {
public:
  /// What is in flight may take the pool so far over its budget.
  static constexpr int64_t kToleratedExcess = 8 << 20;

  /// For work that cannot be asked for again.
  static constexpr int kOnlyAttempt = -1;

  /// Without `mayRetry`, no chunk is given up.
  ChunkLimit(const BufferPool &pool, bool mayRetry) : pool(pool), mayRetry(mayRetry) {}

  int64_t mostRows() const { return rowLimit.load(std::memory_order_relaxed); }
  bool wasOverrunIn(int attempt) const { return attempt <= lastOverrun.load(); }

  /// A chunk whose size is a guess.
  struct Guess {
    /// It has `held` bytes, and is about to take `more`. Throws Error if it must be given up.
    void check(int64_t held, int64_t more) const {
      if (limit && attempt != kOnlyAttempt)
        limit->check(*this, held, more);
    }

    ChunkLimit *limit = nullptr;
    int attempt = 0;
    int64_t rows = 0;
  };

  /// For a chunk that is gathered from others, so that only the pool knows what it holds.
  class Gathering {
  public:
    Gathering() = default;
    explicit Gathering(Guess guess);

    /// What the pool has gained since it began.
    int64_t growth() const;
    void check() const { guess.check(growth(), 0); }

  private:
    Guess guess;
    int64_t bytesBefore = 0;
  };

private:
  void check(const Guess &guess, int64_t held, int64_t more);

  const BufferPool &pool;
  const bool mayRetry;
  std::mutex mutex; ///< Guards changes to what follows.
  std::atomic<int64_t> rowLimit = 32768;
  std::atomic<int> lastOverrun = -1;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CHUNK_LIMIT_H
