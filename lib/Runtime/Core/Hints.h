// Places from which a stream can go on without being replayed.

#ifndef PIPEC_RUNTIME_CORE_HINTS_H
#define PIPEC_RUNTIME_CORE_HINTS_H

#include "Core/Keys.h"

#include <deque>
#include <mutex>

namespace pipec::runtime {

/// Says how a stage stood at one position of its output. Without it the stage finds the same place
/// by replaying, so a hint may always be lost.
struct Hint {
  /// The stage's index in the plan.
  size_t stage = 0;
  Pass pass;
  int64_t position = 0;
  /// Up to the stage: positions in its inputs, counters. Empty at the beginning of the pass.
  std::vector<int64_t> numbers;
};

using Hints = std::vector<Hint>;

/// The latest hints. Any thread may use it.
class HintLog {
public:
  explicit HintLog(size_t capacity) : capacity(capacity) {}

  void add(Hint hint);
  void clear();
  /// Replaces `best` by the furthest hint of its stage and pass that is not beyond `position`.
  void improve(Hint &best, int64_t position) const;

private:
  const size_t capacity;
  mutable std::mutex mutex;
  std::deque<Hint> hints;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_HINTS_H
