// The dataset that one element opens.

#ifndef PIPEC_RUNTIME_STAGES_NESTED_INSTANCE_H
#define PIPEC_RUNTIME_STAGES_NESTED_INSTANCE_H

#include "Core/JobGroup.h"
#include "Stages/Builder.h"
#include "Stages/OriginTable.h"

namespace pipec::runtime {

/// What the instances of one stage have in common, derived from its plan.
struct NestedShape {
  NestedShape(const StagePlan &plan, Builder::Opener opener);

  const Builder::Opener opener;
  /// Whether a source among the nested stages reads files or calls an extern.
  bool readsOutside = false;
  /// Whether a nested kernel runs on other threads, or calls an extern.
  bool hasParallelKernel = false, callsExtern = false;
  /// One for each origin that a nested row can have.
  std::deque<OriginTable> origins;
  /// That read ahead, over all the scopes that hold this stage.
  std::atomic<int> threads = 0;
};

/// Costs little until it is first pulled, which opens it.
class NestedInstance {
public:
  /// The element that opens it: a row of a ready chunk, whose fields are the setup's results.
  struct Parent {
    const Schema &schema;
    const ChunkPtr &chunk;
    int64_t row = 0;
    int64_t position = 0;
    /// What its fields keep in the pool.
    int64_t bytes = 0;
  };

  /// `demand` is on the stage that holds it.
  NestedInstance(const Scope &outer, const StagePlan &plan, const NestedShape &shape, Demand demand,
                 const Parent &parent, const Pass &pass, int64_t start);
  /// Waits for its jobs.
  ~NestedInstance() { jobs.wait(); }

  /// The next rows, with their fields read. One thread at a time may call it, until a chunk is the
  /// last. Throws Error only if the loader is cancelled.
  ChunkPtr pull();

  bool isIdle() const { return jobs.isIdle(); }
  /// That of its chunks. It may be read once there is one.
  const Schema &schema() const { return stage ? stage->schema() : failedSchema; }
  /// What the cells of its rows may point to.
  const std::shared_ptr<Keepsakes> &kept() const { return scope.kept(); }
  int64_t grain() const { return stageGrain.load(std::memory_order_relaxed); }

  const RowMarks element;
  const int64_t parentPosition, parentBytes;

  /// How far the stage that holds it has got.
  struct Progress {
    int64_t position = 0;
    ChunkPtr chunk;
    int64_t row = 0;
    std::vector<OriginTable::Recent> origins;
  } progress;

  /// The lock of NestedReaders guards this.
  struct Lookahead {
    std::vector<ChunkPtr> chunks;
    bool isBusy = false, hasEnded = false;
  } lookahead;

private:
  void open();
  ChunkPtr failedRow();

  const StagePlan &plan;
  const NestedShape &shape;
  const Demand demand;
  const Pass pass;
  Scope scope;
  /// Of the element, or of opening. It takes the place of all the rows.
  Failure failure;
  bool breaks;
  Schema failedSchema;
  StagePtr stage;
  JobGroup jobs;
  int64_t pulled;
  std::atomic<int64_t> stageGrain = 1;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_NESTED_INSTANCE_H
