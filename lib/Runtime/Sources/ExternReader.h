// Reads one instance of an `extern source` from its opening to its end.

#ifndef PIPEC_RUNTIME_SOURCES_EXTERN_READER_H
#define PIPEC_RUNTIME_SOURCES_EXTERN_READER_H

#include "Sources/ExternSource.h"

namespace pipec::runtime {

/// In a chunked plan a thread of its own makes all the calls, up to one chunk ahead. That chunk can
/// be taken while it is part full, so no element waits for the call after it.
class ExternReader {
public:
  ExternReader(const BoundSource &source, GrainTuner &tuner);
  /// Waits for the call in progress, and closes the instance.
  ~ExternReader();

  /// The elements so far, with the columns of `source.results`: at least one, or a last chunk.
  /// Throws Error if the loader is cancelled.
  ChunkPtr take();

private:
  using Lock = std::unique_lock<std::mutex>;

  void step();
  bool callSource();
  void stageRow();
  void close();
  bool isFull() const;

  const BoundSource &source;
  Context &context;
  GrainTuner &tuner;
  std::stop_source abandoned;

  // Only the thread that makes the calls uses these.
  ExternCall call;
  std::optional<void *> instance;
  const ChunkPtr row;
  std::vector<Arena> rowArenas;

  std::mutex mutex; ///< Guards what follows.
  std::condition_variable filled, taken;
  ChunkPtr staged;
  std::vector<Arena> stagedArenas;
  int64_t capacity = 0, stagedBytes = 0;
  bool wantsAnyRow = false;
  ChunkPtr ending;

  std::stop_callback<std::function<void()>> onCancel;
  std::thread thread;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_EXTERN_READER_H
