// The order of the passes that rewrite pipelines.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

void pipec::buildOptimizationPipeline(OpPassManager &modulePasses, bool optimize,
                                      int64_t autoCacheBytes) {
  // First, since no other pass looks through a call.
  modulePasses.addPass(createInlinePass());

  OpPassManager &passes = modulePasses.nest<PipelineOp>();
  // These see the program as it was written.
  passes.addPass(createNormalizePass());
  passes.addPass(createWarnOfMistakesPass());
  passes.addPass(createPinFailuresPass());
  passes.addPass(createEndOnDevicePass());
  if (!optimize) {
    passes.addPass(createDropVaryingCachesPass());
    return;
  }

  // Makes each body as large and as lean as it can be, so that a cache is cut at the best place
  // and holds nothing unused.
  auto consolidate = [&] {
    // Maps move one by one first, since one may shrink elements and the next inflate them.
    passes.addPass(createSinkMapsPass());
    passes.addPass(createPushFiltersPass());
    passes.addPass(createSinkMapsPass());
    passes.addPass(createFuseMapsPass());
    passes.addPass(createSimplifyPass());
    passes.addPass(createEliminateDeadFieldsPass());
  };
  passes.addPass(createSimplifyPass());
  consolidate();
  passes.addPass(createHoistCachePass({autoCacheBytes}));
  passes.addPass(createDropVaryingCachesPass());
  // The tail of a split map has new neighbours.
  consolidate();

  // After caching, because a random window of a decode could never be cached.
  passes.addPass(createPushCropPass());
  // After caching too, because a batch's kernel is never split.
  passes.addPass(createFuseMapBatchPass());
  passes.addPass(createSimplifyPass());
  // After batching, so that the tail is one launch for a whole batch.
  passes.addPass(createPlaceOnDevicePass());
  passes.addPass(createFuseMapsPass());
  passes.addPass(createSimplifyPass());
  // Last, because a prefetch stands between the stages that other passes join.
  passes.addPass(createInsertPrefetchPass());
}
