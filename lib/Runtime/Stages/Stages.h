// The stages that have inputs. Each function throws Error.

#ifndef PIPEC_RUNTIME_STAGES_STAGES_H
#define PIPEC_RUNTIME_STAGES_STAGES_H

#include "Core/Results.h"
#include "Core/Scope.h"
#include "Core/Stage.h"

namespace pipec::runtime {

/// A stage, and the transforms that its chunks go through.
class Chain {
public:
  explicit Chain(StagePtr input);

  void append(std::unique_ptr<Transform> transform);

  Stage &input() const { return *head; }
  const Schema &schema() const;
  const Traits &traits() const { return chainTraits; }
  int64_t grain() const { return grainAfter(head->grain()); }
  /// For a stage that needs the input's grain too. If each asked twice, the cost would double with
  /// each.
  int64_t grainAfter(int64_t inputGrain) const;
  ChunkPtr apply(ChunkPtr chunk, const Pass &pass) const;

  /// A stage that transforms every chunk.
  StagePtr toStage() &&;

private:
  StagePtr head;
  std::vector<std::unique_ptr<Transform>> transforms;
  Traits chainTraits;
};

/// Reads the field, which is a reference.
std::unique_ptr<Transform> makeRead(Context &context, const Schema &input, size_t field);
std::unique_ptr<Transform> makeMap(Scope &scope, const StagePlan &plan, const Schema &input);
Schema mapSchema(const StagePlan &plan, const Schema &input);
/// Gives a map's output its columns. `results` may be null if there is no kernel.
void attachMapColumns(const StagePlan &plan, size_t inputFields, const Chunk &input,
                      const Results *results, Chunk &output);

/// The shared state by which a later stage has a batch stage write to other memory than the pool.
struct BatchTarget {
  NumberMemory *numbers = nullptr;
};
StagePtr makeBatch(Scope &scope, const StagePlan &plan, StagePtr input, Marks wanted);
/// An input that `mayStall` is asked for no row that another is known to lack.
StagePtr makeZip(Context &context, std::vector<StagePtr> inputs, std::vector<bool> mayStall,
                 Marks wanted);
/// Permutes an input that can be addressed.
StagePtr makeIndexShuffle(Scope &scope, const StagePlan &plan, StagePtr input);
/// Holds rows in memory: `buffer_size` of them, or else all.
StagePtr makeBufferShuffle(Scope &scope, const StagePlan &plan, StagePtr input);

struct PrefetchOptions {
  /// The least number of rows to prepare, where the budget allows.
  int64_t depth = 0;
  /// Whether to start on the next epoch before it is asked for.
  bool crossesEpochs = true;
  /// Whether its chunks go to the consumer, and so leave the budget.
  bool delivers = false;
  /// Whether to ask for its input's grain even when fewer rows are queued.
  bool keepsGrain = false;
  /// False where the chunks are on a GPU, whose memory the budget does not count.
  bool deepens = true;
};
StagePtr makePrefetch(Context &context, StagePtr input, PrefetchOptions options);

/// What a planned prefetch asks for, or zero.
inline int64_t prefetchDepth(const Scope &scope, const StagePlan &plan) {
  Arguments arguments(scope.values, plan);
  return arguments.has("depth") ? arguments.integer("depth", 0) : 0;
}

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_STAGES_H
