// Leaves nothing but maps after `to_device`.
//
//   to_device().map(f).repeat().take(n)   =>   repeat().take(n).to_device().map(f)
//
// Legal for a stage that looks at no value and keeps identities, and for a cache, which changes
// nothing. Any other stage would need the elements back on the host, and is an error.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_ENDONDEVICEPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

struct EndOnDevicePass : pipec::impl::EndOnDevicePassBase<EndOnDevicePass> {
  void runOnOperation() override {
    SmallVector<ToDeviceOp> transfers = collect<ToDeviceOp>(getOperation());
    if (!transfers.empty() && failed(gatherMaps(transfers.front())))
      signalPassFailure();
  }

  LogicalResult gatherMaps(ToDeviceOp transfer) {
    SmallVector<Operation *> onDevice{transfer};
    while (true) {
      // A dataset that has several uses reaches a stage with several inputs by each of them.
      Operation *next = *onDevice.back()->user_begin();
      if (next == getOperation().getBody()->getTerminator())
        return success();
      auto stage = dyn_cast<StageOpInterface>(isa<YieldOp>(next) ? next->getParentOp() : next);
      if (isa<ToDeviceOp>(stage)) {
        next->replaceAllUsesWith(onDevice.back());
        next->erase();
      } else if (isa<MapOp>(stage)) {
        onDevice.push_back(stage);
      } else if (canMoveAbove(stage, onDevice)) {
        Remarks(getArgument()).rewrote(stage.getLoc(), "moved above the " + describe(transfer));
        for (Operation *above : llvm::reverse(onDevice))
          moveBelow(above, stage);
      } else {
        return emitError(stage.getLoc())
               << "this " << stage->getName().stripDialect()
               << " needs its elements on the host, but they have passed the " << describe(transfer)
               << "; put to_device() after it";
      }
    }
  }

  static bool canMoveAbove(StageOpInterface stage, ArrayRef<Operation *> onDevice) {
    if (isa<DistributeOp>(stage) && llvm::any_of(onDevice, asksIfPadding))
      return false;
    return stage.onlyMoves() || isa<CacheOp>(stage);
  }
};

} // namespace
