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

/// The nearest `Wanted` on the way up from `stage`, along first inputs, unless a barrier is nearer.
template <typename Wanted>
Wanted findAbove(Operation *stage, function_ref<bool(StageOpInterface)> isBarrier = {}) {
  for (auto current = cast<StageOpInterface>(stage); !current.getInputDatasets().empty();) {
    current = current.getInputDatasets().front().getDefiningOp<StageOpInterface>();
    if (auto wanted = dyn_cast<Wanted>(*current))
      return wanted;
    if (isBarrier && isBarrier(current))
      break;
  }
  return {};
}

/// The stage right above `stage`, apart from those that pass on single elements in their order.
Operation *findArranger(Operation *stage) {
  do
    stage = stage->getOperand(0).getDefiningOp();
  while (isa<MapOp, FilterOp, IgnoreErrorsOp, CacheOp, PrefetchOp, RepeatOp, SplitOp, ShardOp,
             DistributeOp>(stage));
  return stage;
}

/// Whether some stage from `stage` upward puts its elements in a random order.
bool isShuffled(Operation *stage) {
  return isa<ShuffleOp, MixOp, MixEachOp>(stage) || llvm::any_of(getFeeders(stage), isShuffled);
}

bool isUnbatchedBelow(Operation *stage) {
  return llvm::any_of(stage->getUsers(), [](Operation *user) {
    return isa<UnbatchOp, FlatMapOp, InterleaveOp>(user) || isUnbatchedBelow(user);
  });
}

struct WarnOfMistakesPass : pipec::impl::WarnOfMistakesPassBase<WarnOfMistakesPass> {
  void runOnOperation() override {
    for (StageOpInterface stage : collect<StageOpInterface>(getOperation())) {
      if (isa<TakeOp, SkipOp>(stage))
        warnOfShuffledSplit(stage);
      else if (isa<FilterOp, TakeWhileOp, IgnoreErrorsOp, SplitOp, BucketByLengthOp>(stage))
        warnOfUnevenRanks(stage);
      else if (auto shuffle = dyn_cast<ShuffleOp>(*stage))
        warnOfWeakShuffle(shuffle);
      else if (isa<DistributeOp>(stage))
        warnOfSecondDeal(stage);
      else if (auto concatenate = dyn_cast<ConcatenateOp>(*stage))
        warnOfUnreachedInput(concatenate);
    }
  }

  static void warnOfShuffledSplit(Operation *stage) {
    // After a repeat or a batch, the count is of steps.
    auto countsSteps = [](StageOpInterface above) {
      return isa<RepeatOp, TakeOp, SkipOp>(above) || above.makesBatches();
    };
    if (auto shuffle = findAbove<ShuffleOp>(stage, countsSteps))
      emitWarning(stage->getLoc())
          << "the " << describe(shuffle) << " gives this " << stage->getName().stripDialect()
          << " other elements in each epoch; to set validation data apart, use split(from, to)";
  }

  static void warnOfWeakShuffle(ShuffleOp shuffle) {
    Operation *above = findArranger(shuffle);
    if (cast<StageOpInterface>(above).makesBatches() && !isShuffled(above) &&
        !isUnbatchedBelow(shuffle))
      emitWarning(shuffle.getLoc()) << "this shuffle follows the " << describe(above)
                                    << ", so it reorders whole batches, and the same elements "
                                       "always share one; shuffle first";
    else if (isa<ImageFolderOp>(above) && shuffle.getBufferSize())
      emitWarning(shuffle.getLoc())
          << "the " << describe(above) << " lists one class after another, so a buffer mixes only "
          << "the classes that fit in it; shuffle() mixes them all, and holds no images";
  }

  static void warnOfSecondDeal(Operation *stage) {
    if (auto first = findAbove<DistributeOp>(stage))
      emitWarning(stage->getLoc()) << "the " << describe(first) << " has dealt the elements "
                                   << "already, so this one drops most of each rank's share";
  }

  static void warnOfUnreachedInput(ConcatenateOp concatenate) {
    for (Value input : concatenate.getInputs().drop_back())
      if (Operation *repeat = findEndlessRepeat(input.getDefiningOp()))
        emitWarning(concatenate.getLoc())
            << "the " << describe(repeat)
            << " never ends, so what is concatenated is never reached";
  }

  static void warnOfUnevenRanks(Operation *stage) {
    auto distribute = findAbove<DistributeOp>(stage);
    // An endless stream is cut to equal steps further down.
    if (distribute && distribute.getRemainder() != Remainder::Uneven &&
        !findEndlessRepeat(stage->getOperand(0).getDefiningOp()))
      emitWarning(stage->getLoc())
          << "this " << stage->getName().stripDialect() << " follows the " << describe(distribute)
          << ", so ranks may take unequal numbers of steps and wait for each other; put it first";
  }
};

} // namespace
