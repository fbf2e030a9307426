// The base of stages that open a dataset for each element, and give the rows of those.

#ifndef PIPEC_RUNTIME_STAGES_NESTED_STAGE_H
#define PIPEC_RUNTIME_STAGES_NESTED_STAGE_H

#include "Core/Rows.h"
#include "Core/StreamingStage.h"
#include "Stages/InputCursor.h"
#include "Stages/NestedReaders.h"

namespace pipec::runtime {

class NestedStage : public StreamingStage {
public:
  int64_t grain() const final;

protected:
  /// The fields of `input` are the results of the nested setup.
  NestedStage(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand);

  /// Calls `give` until `room` is zero or `mayStop` holds, or else `finish`.
  virtual void fill() = 0;
  /// Appends the numbers of a hint for where it stands, or none.
  virtual void describePlace(std::vector<int64_t> &hint) const = 0;

  /// Retires all instances, and goes to this position among the parents.
  void reset(int64_t parent);
  /// For the parent in hand, which it passes. The first `start` rows are left out.
  NestedInstance *open(int64_t start = 0);
  /// Counts an instance among those that the order needs at once. Throws Error if their elements
  /// do not fit the budget.
  void hold(const NestedInstance &instance);
  /// Retires one that was held.
  void release(NestedInstance *instance);

  int64_t room() const { return output->rows - filled; }
  /// Whether to hand on the rows so far, rather than wait for more of `next`, or for a parent if
  /// that is null.
  bool mayStop(const NestedInstance *next);
  /// Gives up to `most` rows of the instance and returns how many: none at its end, after which
  /// its chunk has the ending.
  int64_t give(NestedInstance &instance, int64_t most);
  /// Ends the pass like the last chunk of an input.
  void finish(const Chunk &ending);

  InputCursor parents;
  NestedShape &shape;
  NestedReaders readers;
  /// Since the last row that was given.
  int64_t skips = 0;
  int64_t heldCount = 0;

private:
  ChunkPtr produce(int64_t count) final { return assemble(count, false); }
  ChunkPtr produceSome() final { return assemble(grain(), true); }
  ChunkPtr assemble(int64_t count, bool mayBeShort);
  void copyMarks(NestedInstance &instance, int64_t rows);
  void copyOrigins(NestedInstance &instance, int64_t rows);

  const Demand demand;
  int64_t mostRows = 1;
  int64_t heldBytes = 0;
  // Estimates for the grain.
  int64_t instanceGrain = 1, rowsGiven = 0, instancesUsed = 0;

  // The chunk that is being assembled.
  ChunkPtr output;
  int64_t filled = 0;
  ChunkLimit::Gathering gathering;
  bool stopsEarly = false;
  /// From chunks that are not ready.
  std::vector<RowTransfer> deferred;
  std::vector<int64_t> hint;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_NESTED_STAGE_H
