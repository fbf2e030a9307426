// The base of stages that can only make their rows in order.

#ifndef PIPEC_RUNTIME_CORE_STREAMING_STAGE_H
#define PIPEC_RUNTIME_CORE_STREAMING_STAGE_H

#include "Core/Scope.h"
#include "Core/Stage.h"

namespace pipec::runtime {

/// Seeks by going back to the best hint, or to the beginning, and discarding rows from there.
///
/// A stage whose output positions depend on values treats a failed input row by one rule. Under
/// `Demand::ignoresErrors`, one that `isSkippable` stays one failed row. Any other becomes a
/// breakage at that place.
class StreamingStage : public Stage {
public:
  ChunkPtr pull(const Request &request) final;
  ChunkPtr pullSome(const Pass &pass, int64_t start) final;
  void collect(const Pass &pass, int64_t position, Hints &hints) const final;

protected:
  StreamingStage(Scope &scope, const StagePlan &plan)
      : scope(scope), context(scope.context), plan(plan) {}

  /// Goes to `position()` of `pass()`: the beginning if `hint` is empty, else where it was noted.
  virtual void restart(std::span<const int64_t> hint) = 0;
  /// Whether `note` could have been given these numbers. Any other hint of a state is ignored.
  virtual bool canRestart(std::span<const int64_t> hint) const { return false; }
  /// The next `count` rows, or fewer in a chunk that is the last. After that it is not called.
  virtual ChunkPtr produce(int64_t count) = 0;
  /// As many as suits the stage.
  virtual ChunkPtr produceSome() { return produce(grain()); }
  /// Passes over up to `most` rows, and returns a chunk of which only the number of rows and the
  /// ending count. Override it where rows can be passed without computing them.
  virtual ChunkPtr discard(int64_t most) { return produce(std::min(most, grain())); }
  /// Calls `collect` on the inputs, at the positions that `restart(hint)` would go on from. `hint`
  /// is not empty. The same rule on threads holds.
  virtual void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const {}

  /// Says that `restart(numbers)` leads to the output `position` of this pass. Once for each chunk
  /// is enough. Does nothing in a nested scope.
  void note(int64_t position, std::span<const int64_t> numbers);

  /// Whether there are `size` numbers, of which each could count rows or bytes.
  static bool areCounts(std::span<const int64_t> numbers, size_t size);

  const Pass &pass() const { return currentPass; }
  /// Of the first row that the current call is to make.
  int64_t position() const { return nextPosition; }

  Scope &scope;
  Context &context;
  const StagePlan &plan;

private:
  /// Enough for the chunks that lie between a stage and the consumer.
  static constexpr size_t kRecentHints = 2048;

  Hint bestHint(const Pass &pass, int64_t position) const;
  void seek(const Pass &pass, int64_t start);
  template <typename Step>
  ChunkPtr advance(Step step);

  HintLog recent{kRecentHints};
  Pass currentPass;
  int64_t nextPosition = 0;
  /// False before the first request, and after an exception.
  bool isPlaced = false;
  /// An empty last chunk, once the pass has ended.
  ChunkPtr ending;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_STREAMING_STAGE_H
