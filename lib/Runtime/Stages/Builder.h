// Turns a list of planned stages into running ones.

#ifndef PIPEC_RUNTIME_STAGES_BUILDER_H
#define PIPEC_RUNTIME_STAGES_BUILDER_H

#include "Stages/Stages.h"

namespace pipec::runtime {

/// What it is worth to be able to address a source that must be indexed for it.
enum class Addressing {
  Unused,
  Useful, ///< It spares reading the rows of other ranks.
  Needed, ///< Else the whole input is held in memory, or has no length.
};

/// What the stages downstream want of one.
struct Demand {
  Marks marks = {.skips = true};
  /// False above a stage that may never ask for a second epoch, and in a nested scope.
  bool nextEpoch = true;
  /// Above an `ignore_errors`, which rows fail is part of the data: a reference is read before it
  /// is dropped. StreamingStage has the rule for failed rows.
  bool ignoresErrors = false;
  Addressing addressing = Addressing::Unused;

  Demand with(Marks more) const { return {marks | more, nextEpoch, ignoresErrors, addressing}; }
  Demand atLeast(Addressing least) const {
    return {marks, nextEpoch, ignoresErrors, std::max(addressing, least)};
  }
  /// With the marks that the stage's kernel needs, if it has one.
  Demand forKernel(const StagePlan &plan) const {
    return plan.kernel ? with(plan.kernel->marks()) : *this;
  }
};

/// Costs nothing to make. Each function throws Error.
class Builder {
public:
  /// Opens a stage of any operator.
  using Opener = StagePtr (*)(Builder &, const StagePlan &, Demand);

  /// `stages` are the pipeline's, or the nested ones of a stage.
  Builder(Scope &scope, const std::vector<StagePlan> &stages, Opener opener)
      : scope(scope), context(scope.context), stages(stages), opener(opener) {}

  const StagePlan &inputOf(const StagePlan &plan, size_t input = 0) const {
    return stages[plan.inputs[input]];
  }

  /// Its fields may be references, and it may have more marks than were demanded.
  StagePtr open(const StagePlan &plan, Demand demand) { return opener(*this, plan, demand); }
  StagePtr openInput(const StagePlan &plan, Demand demand, size_t input = 0) {
    return open(inputOf(plan, input), demand);
  }
  /// The same with all its fields read.
  StagePtr openRead(const StagePlan &plan, Demand demand);
  /// The same for the host's last stage, of which a loader may want only a part.
  StagePtr openOutput(const StagePlan &plan, Demand demand);
  /// Opens `count` maps that end with `plan`, as transforms of the stage above them.
  Chain openMaps(const StagePlan &plan, size_t count, Demand demand);

  /// Reads those of the fields that are references.
  Chain read(Chain chain, const std::vector<size_t> &fields);
  Chain readAll(Chain chain);
  /// Reads what the stage's kernel needs, or all under `ignoresErrors`.
  Chain readForKernel(Chain chain, const StagePlan &plan, Demand demand);

  /// For a stage that waits for each chunk of `input`: another thread launches the jobs of the next
  /// ones, if there are any such jobs.
  StagePtr runAhead(StagePtr input, Demand demand);
  /// The first `keptFields` fields of the stage's input and then the results of `kernel`, which may
  /// be null, computed in parallel and ahead.
  StagePtr computeAhead(Chain chain, const StagePlan &plan, const KernelPlan *kernel,
                        size_t keptFields, Demand demand);

  Scope &scope;
  Context &context;
  const std::vector<StagePlan> &stages;
  const Opener opener;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_BUILDER_H
