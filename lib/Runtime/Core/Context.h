// What the stages of one loader share.

#ifndef PIPEC_RUNTIME_CORE_CONTEXT_H
#define PIPEC_RUNTIME_CORE_CONTEXT_H

#include "Core/Plan.h"
#include "Core/Scheduler.h"
#include "Core/Values.h"
#include "pipec/Runtime/Loader.h"

namespace pipec::runtime {

struct Counters {
  std::atomic<int64_t> decodes = 0, decodedPixels = 0;
  std::atomic<int64_t> filesRead = 0, bytesRead = 0;
  std::atomic<int64_t> cacheHits = 0, cacheMisses = 0, cacheBytes = 0;
  std::atomic<int64_t> tasks = 0;
};

/// Bytes that are taken for good.
class Allowance {
public:
  explicit Allowance(int64_t bytes) : left(bytes) {}

  /// Takes all or nothing.
  bool take(int64_t bytes);
  int64_t remaining() const { return left.load(); }

private:
  std::atomic<int64_t> left;
};

class Context {
public:
  /// Checks the options and fills in their defaults. Throws Error.
  Context(const PipelinePlan &plan, LoaderOptions options);
  ~Context();

  /// How many rows of this size make a chunk.
  int64_t rowsPerChunk(int64_t rowBytes) const;
  /// An arena whose blocks suit the budget.
  Arena makeArena(int64_t firstBlock = 0) const { return {*pool, firstBlock, chunkBytes}; }

  void warn(const std::string &location, const std::string &message);

  const PipelinePlan &plan;
  const LoaderOptions options;
  const std::shared_ptr<BufferPool> pool;
  Allowance cacheAllowance;
  Counters counters;
  Values values;
  /// Memory that cells may point to without owning it, such as a cache's.
  std::vector<std::shared_ptr<const void>> lasting;
  std::vector<std::string> classes;
  Scheduler scheduler;

private:
  const int64_t chunkBytes;
  std::mutex warningMutex;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CONTEXT_H
