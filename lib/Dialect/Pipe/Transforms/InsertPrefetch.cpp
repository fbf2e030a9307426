// Overlaps reading, computing and training.
//
//   fixed_records(...).shuffle(n).map(f)
//   =>  fixed_records(...).shuffle(n).prefetch().map(f) parallel .prefetch()
//
// A prefetch changes only when work is done, so it is legal anywhere. One pays at the end, before
// the transfer to the GPU, and after a stage that blocks. There it waits for the first stage that
// touches the data, so that shuffles and caches on the way still see references. A stage may run in
// parallel unless its body has effects, since the runtime restores the order.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_INSERTPREFETCHPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

struct InsertPrefetchPass : pipec::impl::InsertPrefetchPassBase<InsertPrefetchPass> {
  void runOnOperation() override {
    // For a dataset, the blocking stage that asking for its next element could wait on.
    DenseMap<Value, Operation *> waitsOn;
    for (auto stage : llvm::to_vector(getOperation().getOps<StageOpInterface>())) {
      Operation *blocker = waits(stage) ? stage.getOperation() : nullptr;
      for (OpOperand &input : stage->getOpOperands()) {
        Operation *upstream = waitsOn.lookup(input.get());
        if (isa<ToDeviceOp>(stage) && !input.get().getDefiningOp<PrefetchOp>())
          insertPrefetch(input, stage.getLoc(), "added a prefetch, so that the host runs ahead");
        else if (upstream && stage.touchesData())
          insertPrefetch(input, upstream->getLoc(),
                         "added a prefetch, so that this runs ahead of the " + describe(stage));
        else if (upstream && !blocker && !isa<PrefetchOp>(stage))
          blocker = upstream;
      }
      waitsOn[stage.getDataset()] = blocker;
    }
    // Nested datasets get no boundaries: the stage that holds them runs them ahead.
    for (StageOpInterface stage : collect<StageOpInterface>(getOperation()))
      markParallel(stage);

    OpOperand &output = getOperation().getBody()->getTerminator()->getOpOperand(0);
    if (output.get().getDefiningOp<PrefetchOp>())
      remarks().refused(output.get().getLoc(), "added no prefetch at the end: this is one");
    else
      insertPrefetch(output, output.get().getLoc(),
                     "added a prefetch at the end, so that the pipeline runs during training");
  }

  void insertPrefetch(OpOperand &use, Location loc, const Twine &remark) {
    OpBuilder builder(use.getOwner());
    use.set(PrefetchOp::create(builder, loc, use.get(), /*depth=*/Value()));
    remarks().rewrote(loc, remark);
  }

  void markParallel(StageOpInterface stage) {
    Block *body = stage.getElementBody() ? stage.getElementBody() : stage.getNestedBody();
    if (Operation *effect = body ? findEffect(*body) : nullptr)
      remarks().refused(stage.getLoc(), "runs in sequence: " + describe(effect) + " has effects");
    else if (stage.markParallel())
      remarks().rewrote(stage.getLoc(), "runs in parallel");
    // The runtime gives a thread to each that needs one, which depends on what its sources hold.
    if (stage.getInputDatasets().size() > 1)
      remarks().rewrote(stage.getLoc(), "its inputs run beside one another");
  }

  Remarks remarks() const { return Remarks(getArgument()); }
};

} // namespace
