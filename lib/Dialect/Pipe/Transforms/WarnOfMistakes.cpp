// Warns of pipelines that are legal, but seldom what their author meant.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_WARNOFMISTAKESPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// The nearest `Wanted` on the way up from `stage`, along first inputs, unless a `Barrier` is
/// nearer.
template <typename Wanted, typename... Barrier>
Wanted findAbove(Operation *stage) {
  while (auto current = dyn_cast_or_null<StageOpInterface>(stage)) {
    SmallVector<Value> inputs = current.getInputDatasets();
    stage = inputs.empty() ? nullptr : inputs.front().getDefiningOp();
    if (auto wanted = dyn_cast_or_null<Wanted>(stage))
      return wanted;
    if (isa_and_present<Barrier...>(stage))
      break;
  }
  return {};
}

struct WarnOfMistakesPass : pipec::impl::WarnOfMistakesPassBase<WarnOfMistakesPass> {
  void runOnOperation() override {
    for (StageOpInterface stage : collect<StageOpInterface>(getOperation())) {
      if (isa<TakeOp, SkipOp>(stage))
        warnOfShuffledSplit(stage);
      else if (isa<FilterOp, TakeWhileOp, IgnoreErrorsOp, SplitOp, BucketByLengthOp>(stage))
        warnOfUnevenRanks(stage);
    }
  }

  static void warnOfShuffledSplit(Operation *stage) {
    // After a repeat or a batch, the count is of steps.
    if (auto shuffle = findAbove<ShuffleOp, RepeatOp, BatchOp, PaddedBatchOp, RaggedBatchOp,
                                 BucketByLengthOp, TakeOp, SkipOp>(stage))
      emitWarning(stage->getLoc())
          << "the " << describe(shuffle) << " gives this " << stage->getName().stripDialect()
          << " other elements in each epoch; to set validation data apart, use split(from, to)";
  }

  static void warnOfUnevenRanks(Operation *stage) {
    auto distribute = findAbove<DistributeOp, RepeatOp>(stage);
    // An endless stream is cut to equal steps further down.
    if (distribute && distribute.getRemainder() != Remainder::Uneven &&
        !findAbove<RepeatOp, TakeOp>(distribute))
      emitWarning(stage->getLoc())
          << "this " << stage->getName().stripDialect() << " follows the " << describe(distribute)
          << ", so ranks may take unequal numbers of steps and wait for each other; put it first";
  }
};

} // namespace
