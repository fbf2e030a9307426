// Runs one pipeline of an artifact, epoch after epoch.

#ifndef PIPEC_RUNTIME_LOADER_H
#define PIPEC_RUNTIME_LOADER_H

#include "pipec/Runtime/Artifact.h"
#include "pipec/Runtime/Batch.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Runtime/Externs.h"
#include "pipec/Runtime/Value.h"

#include <chrono>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pipec {

class Profiler;

struct LoaderOptions {
  /// Needed where the artifact has several.
  std::string pipeline;
  std::map<std::string, Value> params;
  uint64_t seed = 0;
  /// Threads that compute. By default the cores available, shared among the local ranks.
  std::optional<int> threads;
  /// Bytes for buffers. By default a quarter of the available memory, shared among the local ranks.
  std::optional<int64_t> memory;
  /// Bytes for `cache()`. By default half of the available memory, shared among the local ranks.
  std::optional<int64_t> cacheMemory;
  /// An image whose header claims more pixels is refused.
  int64_t maxPixels = int64_t{1} << 28;
  /// A longer TFRecord record, tar member or file of `read_file` is refused.
  int64_t maxRecordBytes = int64_t{1} << 31;
  /// So is a longer line of text or row of a table.
  int64_t maxLineBytes = int64_t{1} << 28;
  /// So is JSON that is nested deeper.
  int64_t maxNesting = 1024;
  /// Seconds after which a remote read that gets no byte is tried again.
  double remoteTimeout = 60;
  /// By default RANK and WORLD_SIZE from the environment, else 0 and 1.
  std::optional<int> rank;
  std::optional<int> world;
  /// How many epochs will be read, so that nothing is prepared past the last.
  std::optional<int64_t> epochs;
  /// Gets whole diagnostics, "file:line:column: warning: message", one at a time and on any thread.
  /// By default they go to stderr.
  std::function<void(const std::string &)> onWarning;
  /// Gets the error of each element that `ignore_errors` drops, in the same way.
  std::function<void(const std::string &)> onSkip;
  /// What the program's `extern` functions and sources call.
  Externs externs;
  /// The ordinal of the CUDA device for `to_device()`. By default LOCAL_RANK, else 0.
  std::optional<int> device;
  /// The `cudaStream_t` on which the consumer uses batches; null is the legacy default stream. It
  /// must outlive the loader and its batches. docs/cuda.md says more.
  void *stream = nullptr;
  /// Whether it is an error, not a warning, to deliver on the host.
  bool requireDevice = false;
  /// Divides the work among `parts` loaders: this one computes and yields only every `parts`th
  /// output of an epoch, from number `part` on. Its states are those of the whole run.
  int part = 0;
  int parts = 1;
  /// Seconds in which the consumer waits and nothing makes progress, after which a warning says
  /// what is stuck; 0 for never.
  double stallWarning = 60;
  /// Seconds after which that is an error, which stops the loader for good; 0 for never.
  double stallTimeout = 1800;
  /// Gets that error, on another thread, where it cannot be thrown since the consumer's own thread
  /// is stuck: in the constructor, or in `next` at -O0. By default it is a warning.
  std::function<void(const Error &)> onStuck;
  /// Seconds for which the destructor waits for a callback, a read or a kernel; 0 for no limit. It
  /// then warns, and leaves the loader's memory to be freed if that ever returns.
  double closeTimeout = 10;
  /// Whether to measure each stage, for `Loader::profiler`.
  bool profile = false;
};

/// Totals since the Loader was made. They include work that was done ahead.
struct LoaderStats {
  int64_t outputs = 0; ///< Delivered.
  int64_t samples = 0; ///< Delivered.
  int64_t skipped = 0; ///< Failed elements that `ignore_errors` dropped and delivery has passed.
  int64_t decodes = 0;
  int64_t decodedPixels = 0;
  int64_t filesRead = 0;
  int64_t bytesRead = 0;
  int64_t cacheHits = 0;
  int64_t cacheMisses = 0;
  int64_t cacheBytes = 0;
  int64_t diskCacheHits = 0;
  int64_t externCalls = 0;
  int64_t tasks = 0;
  int64_t bufferAllocations = 0; ///< Buffers that came from the system, not from the pool.
  int64_t peakBufferBytes = 0;   ///< The most that drew on `memory` at one time.
  int64_t deviceBytes = 0;       ///< Copied to the GPU.
  int64_t stagedBytes = 0;       ///< Those of them that were first copied to pinned memory.
  int64_t launches = 0;          ///< Of kernels on the GPU.
  int64_t deviceAllocations = 0; ///< Blocks that the driver allocated or pinned.
  double consumerWaitSeconds = 0;

  struct Entry {
    const char *name; ///< As in "bytes_read".
    std::variant<int64_t, double> value;
  };
  /// All of the above, for other languages and for logs.
  std::vector<Entry> entries() const;
};

/// One thread at a time may use a Loader, but any may call `cancel`, `stats` and `profiler`.
class Loader {
public:
  class Iterator;

  /// Binds the parameters and opens the sources. Throws Error. Work starts with the first `next`.
  explicit Loader(const Artifact &artifact, LoaderOptions options = {});
  Loader(Loader &&) noexcept;
  Loader &operator=(Loader &&) noexcept;
  ~Loader();

  /// The next output, or nothing at the end of an epoch; the call after that starts the next
  /// epoch. Throws Error, and then the same again until `setEpoch`.
  std::optional<Batch> next();

  /// Waits until `next` would return or throw at once, and says whether that came in time. A
  /// caller that must heed signals calls it in a loop. Throws Error in the child of a fork.
  bool waitFor(std::chrono::duration<double> timeout);

  /// Leaves an epoch that has been begun, so that `next` starts a pass.
  void startPass();
  /// Each pass is the next epoch. One that was left early is not continued.
  Iterator begin();
  std::default_sentinel_t end() const { return {}; }

  /// The epoch that `next` draws from, counted from 0.
  int64_t epoch() const;
  /// Moves to the start of an epoch, unless a state in that epoch has just been loaded.
  void setEpoch(int64_t epoch);

  /// The position after the last output delivered, as a few bytes. docs/resuming.md says more.
  std::string saveState() const;
  /// Moves to a saved position, from which `next` or the next pass goes on. Throws Error if the
  /// state is damaged or from a run with other output, and then stays where it was.
  void loadState(std::string_view state);

  /// The outputs in one epoch, where that is known without running it. The first call may have to
  /// index files of records. Throws Error.
  std::optional<int64_t> length() const;
  /// The same, where it is known at no cost.
  std::optional<int64_t> knownLength() const;
  /// The classes of the first `image_folder`, in the order of their labels; else empty.
  const std::vector<std::string> &classes() const;
  const PipelineInfo &pipeline() const;
  int threads() const;
  int rank() const;
  int world() const;
  /// The ordinal of the CUDA device that it delivers to, or nothing for the host.
  std::optional<int> device() const;

  /// Stops all work for good. A `next` that is waiting throws at once, as do later ones. It takes
  /// locks, so call it from a thread and not from a signal handler.
  void cancel();

  LoaderStats stats() const;
  /// Profile.h declares it. Throws Error unless the option `profile` is set.
  Profiler profiler() const;

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

class Loader::Iterator {
public:
  using value_type = Batch;
  using difference_type = std::ptrdiff_t;

  explicit Iterator(Loader &loader) : loader(&loader), current(loader.next()) {}

  const Batch &operator*() const { return *current; }
  const Batch *operator->() const { return &*current; }
  bool operator==(std::default_sentinel_t) const { return !current; }

  Iterator &operator++() {
    current.reset(); // Frees its memory for the batches being prepared.
    current = loader->next();
    return *this;
  }
  void operator++(int) { ++*this; }

private:
  Loader *loader;
  std::optional<Batch> current;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_LOADER_H
