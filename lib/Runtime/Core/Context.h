// What the stages of one loader share.

#ifndef PIPEC_RUNTIME_CORE_CONTEXT_H
#define PIPEC_RUNTIME_CORE_CONTEXT_H

#include "Core/BuiltinSite.h"
#include "Core/ExternSite.h"
#include "Core/Hints.h"
#include "Core/Plan.h"
#include "Core/Scheduler.h"
#include "Core/WorkingFolder.h"
#include "pipec/Runtime/Loader.h"

#include <typeindex>

namespace pipec::runtime {

class Recorder;
class Watchdog;

struct Counters {
  std::atomic<int64_t> decodes = 0, decodedPixels = 0;
  std::atomic<int64_t> filesRead = 0, bytesRead = 0;
  std::atomic<int64_t> cacheHits = 0, cacheMisses = 0, cacheBytes = 0;
  std::atomic<int64_t> diskCacheHits = 0, externCalls = 0;
  std::atomic<int64_t> tasks = 0;
  std::atomic<int64_t> deviceBytes = 0, stagedBytes = 0, launches = 0, deviceAllocations = 0;
};

/// Owns memory that cells point to. Any thread may add to it.
class Keepsakes {
public:
  void add(std::shared_ptr<const void> memory) {
    std::lock_guard lock(mutex);
    owned.push_back(std::move(memory));
  }

private:
  std::mutex mutex;
  std::vector<std::shared_ptr<const void>> owned;
};

/// What a source reads.
struct DataSet {
  /// For a message, as in "120 images in 3 classes".
  std::string summary;
  /// Of what decides its rows, such as the names and sizes of files.
  uint64_t hash = 0;
  /// Of the names, sizes and times of files. It is also the hash while those cannot be read.
  std::optional<uint64_t> stamp;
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
  Context(const PipelinePlan &plan, LoaderOptions options,
          std::shared_ptr<const WorkingFolder> workingFolder = std::make_shared<WorkingFolder>());
  ~Context();

  /// How many rows of this size make a chunk.
  int64_t rowsPerChunk(int64_t rowBytes) const;
  /// The most rows for a chunk whose size is a guess, since they may all turn out large.
  int64_t rowsOfUnknownSize() const;
  ChunkLimit::Guess guess(const Pass &pass, int64_t rows) {
    return {&chunkLimit, pass.attempt, rows};
  }
  /// An arena whose blocks suit the budget.
  Arena makeArena(int64_t firstBlock = 0) const { return {*pool, firstBlock, pool->chunkBytes()}; }
  Arena makeArena(ChunkLimit::Guess guess) const { return {*pool, 0, pool->chunkBytes(), guess}; }

  // These call the options' functions, one call at a time.
  void warn(const std::string &location, const std::string &message);
  void reportSkip(const Error &error);
  /// For a loader that its owner has left: neither is called again.
  void silence() { isSilent = true; }

  /// The one State that all instances of a plan's stage share, made from `arguments` by the first
  /// to ask. Any thread may ask, but guarding the State is its own job. It outlives all stages.
  template <typename State, typename... Args>
  State &shared(const StagePlan &stage, Args &&...arguments) {
    std::lock_guard lock(sharedMutex);
    std::shared_ptr<void> &state = sharedStates[{&stage, typeid(State)}];
    if (!state)
      state = std::make_shared<State>(std::forward<Args>(arguments)...);
    return *static_cast<State *>(state.get());
  }

  const PipelinePlan &plan;
  const LoaderOptions options;
  const std::shared_ptr<const WorkingFolder> workingFolder;
  /// One for each of the plan's.
  std::deque<ExternSite> externs;
  /// Set before any kernel runs.
  const BuiltinSites *builtins = nullptr;
  const std::shared_ptr<BufferPool> pool;
  ChunkLimit chunkLimit;
  Allowance cacheAllowance;
  Counters counters;
  /// Memory that cells may point to without owning it, such as a cache's.
  const std::shared_ptr<Keepsakes> lasting = std::make_shared<Keepsakes>();
  std::vector<std::function<DataSet()>> dataSets;
  /// Those of the state that was loaded.
  HintLog loadedHints{SIZE_MAX};
  std::vector<std::string> classes;
  /// The ordinal of the GPU that it delivers to.
  std::optional<int> device;
  /// Null unless the loader is profiled.
  const std::shared_ptr<Recorder> recorder;
  const std::unique_ptr<Watchdog> watchdog;
  Scheduler scheduler;

private:
  std::mutex reportMutex;
  std::atomic<bool> isSilent = false;
  std::recursive_mutex sharedMutex;
  std::map<std::pair<const StagePlan *, std::type_index>, std::shared_ptr<void>> sharedStates;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CONTEXT_H
