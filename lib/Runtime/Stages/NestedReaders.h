// Opens and reads nested instances ahead, on threads that may block.

#ifndef PIPEC_RUNTIME_STAGES_NESTED_READERS_H
#define PIPEC_RUNTIME_STAGES_NESTED_READERS_H

#include "Stages/NestedInstance.h"

namespace pipec::runtime {

/// Owns the instances of one stage. The stage's own thread pulls an instance that no reader is
/// at, so it needs no reader to get on, and without any it is a sequential run.
class NestedReaders {
public:
  NestedReaders(Context &context, NestedShape &shape, bool readsAhead)
      : context(context), shape(shape), isThreaded(readsAhead) {}
  ~NestedReaders();

  bool readsAhead() const { return isThreaded; }

  /// Those that were added earlier are read first.
  NestedInstance *add(std::unique_ptr<NestedInstance> instance);
  /// The instance is destroyed once no reader and no job uses it.
  void retire(NestedInstance *instance);
  void retireAll();

  /// Waits for the next chunk. Throws Error if the loader is cancelled.
  ChunkPtr next(NestedInstance &instance);
  /// Whether `next` would wait for a reader, or do a reader's work.
  bool wouldWait(const NestedInstance &instance);

private:
  using Lock = std::unique_lock<std::mutex>;
  using Instances = std::vector<std::unique_ptr<NestedInstance>>;

  bool wantsReading(const NestedInstance &instance) const;
  void callReaders();
  void pull(Lock &lock, NestedInstance &instance);
  void read();
  void sweep(Lock &lock);

  Context &context;
  NestedShape &shape;
  const bool isThreaded;
  std::vector<std::thread> readers;
  /// Is only kept for its capacity.
  Instances finished;

  std::mutex mutex; ///< Guards what follows.
  std::condition_variable wanted;
  std::condition_variable_any pulled;
  Instances live, retired;
  int idleReaders = 0;
  bool isClosing = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_NESTED_READERS_H
