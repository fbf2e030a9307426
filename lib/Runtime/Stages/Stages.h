// The stages that have inputs. Each function throws Error.

#ifndef PIPEC_RUNTIME_STAGES_STAGES_H
#define PIPEC_RUNTIME_STAGES_STAGES_H

#include "Core/Context.h"
#include "Core/Stage.h"

namespace pipec::runtime {

/// Opens the stages of the context's plan, and returns the one to deliver from. All its fields have
/// been read.
StagePtr openPipeline(Context &context);

/// A stage, and the transforms that its chunks go through.
class Chain {
public:
  explicit Chain(StagePtr input);

  void append(std::unique_ptr<Transform> transform);

  Stage &input() const { return *head; }
  const Schema &schema() const;
  const Traits &traits() const { return chainTraits; }
  int64_t grain() const;
  ChunkPtr apply(ChunkPtr chunk, int64_t epoch) const;

  /// A stage that transforms every chunk.
  StagePtr toStage() &&;

private:
  StagePtr head;
  std::vector<std::unique_ptr<Transform>> transforms;
  Traits chainTraits;
};

/// Reads the field, which is a reference.
std::unique_ptr<Transform> makeRead(Context &context, const Schema &input, size_t field);
std::unique_ptr<Transform> makeMap(Context &context, const StagePlan &plan, const Schema &input);

StagePtr makeBatch(Context &context, const StagePlan &plan, StagePtr input, bool needsIdentity);
StagePtr makeZip(Context &context, std::vector<StagePtr> inputs, bool needsIdentity);
/// A hit skips the transforms of `chain`.
StagePtr makeCache(Context &context, const StagePlan &plan, Chain chain);
/// Permutes an input that can be addressed.
StagePtr makeIndexShuffle(Context &context, const StagePlan &plan, StagePtr input);
/// Holds rows in memory: `buffer_size` of them, or else all.
StagePtr makeBufferShuffle(Context &context, const StagePlan &plan, StagePtr input);

struct PrefetchOptions {
  /// The least number of rows to prepare, where the budget allows.
  int64_t depth = 0;
  /// Whether to start on the next epoch before it is asked for.
  bool crossesEpochs = true;
  /// Whether its chunks go to the consumer, and so leave the budget.
  bool delivers = false;
};
StagePtr makePrefetch(Context &context, StagePtr input, PrefetchOptions options);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_STAGES_H
