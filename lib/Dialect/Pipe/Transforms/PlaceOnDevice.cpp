// Moves the tail of the last map across `to_device`.
//
//   batch { transpose(f32(flip(pixels)) - mean) }.to_device()
//   =>  batch { pixels, flips }.to_device().map(the same for all rows at once)
//
// Legal for loops that cannot fail, since the GPU rounds as the host does. Draws stay on the host,
// where each row has its key, and their results cross. It pays if fewer bytes cross, or as many
// while the CPU is spared the work.

#include "DeviceTail.h"

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "llvm/Support/FormatVariadic.h"

namespace pipec {
#define GEN_PASS_DEF_PLACEONDEVICEPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// In `map(f).ignore_errors().batch(n)`, gives the batch the tail of `f`, which cannot fail.
void fetchTailPastIgnoreErrors(BatchOp batch) {
  auto sieve = batch.getInput().getDefiningOp<IgnoreErrorsOp>();
  auto map = sieve ? sieve.getInput().getDefiningOp<MapOp>() : MapOp();
  if (!map || !map->hasOneUse() || !sieve->hasOneUse())
    return;
  if (DeviceTail tail(map); !tail.empty()) {
    moveBelow(tail.apply(), sieve);
    absorbInputMap(batch);
  }
}

struct PlaceOnDevicePass : pipec::impl::PlaceOnDevicePassBase<PlaceOnDevicePass> {
  void runOnOperation() override {
    for (ToDeviceOp transfer : collect<ToDeviceOp>(getOperation()))
      place(transfer);
  }

  void place(ToDeviceOp transfer) {
    Remarks remarks(getArgument());
    SmallVector<StageOpInterface> between{transfer};
    auto stage = transfer.getInput().getDefiningOp<StageOpInterface>();
    for (; stage && stage.onlyMoves();
         stage = stage->getOperand(0).getDefiningOp<StageOpInterface>())
      between.push_back(stage);
    if (auto batch = dyn_cast_or_null<BatchOp>(stage.getOperation()))
      fetchTailPastIgnoreErrors(batch);
    if (!isa_and_present<MapOp, BatchOp>(stage.getOperation()) || !stage.getElementBody())
      return remarks.refused(transfer.getLoc(), "moved no work to the GPU: no map ends just above");

    DeviceTail tail(stage);
    if (tail.empty())
      return remarks.refused(transfer.getLoc(),
                             "moved no work to the GPU: what the " + describe(stage) +
                                 " does last is small, shrinks its data, or is not an elementwise "
                                 "loop that cannot fail");
    remarks.rewrote(
        transfer.getLoc(),
        llvm::formatv("moved the tail of the {0} to the GPU, so that {1:P0} of the bytes "
                      "cross",
                      describe(stage), tail.getBytesAfter() / tail.getBytesBefore()));
    MapOp map = tail.apply();
    for (StageOpInterface crossed : llvm::reverse(between))
      moveBelow(map, crossed);
  }
};

} // namespace
