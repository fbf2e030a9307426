// The order of the passes that rewrite pipelines.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h"
#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Support/PassOptions.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

void pipec::buildOptimizationPipeline(OpPassManager &modulePasses, const PassOptions &options) {
  // First, since no other pass looks through a call.
  modulePasses.addPass(createInlinePass());

  OpPassManager &passes = modulePasses.nest<PipelineOp>();
  auto add = [&](std::unique_ptr<Pass> pass) {
    if (options.runs(pass->getArgument()))
      passes.addPass(std::move(pass));
  };
  // These see the program as it was written.
  add(createNormalizePass());
  add(createWarnOfMistakesPass());
  add(createPinFailuresPass());
  add(createEndOnDevicePass());

  // Makes each body as large and as lean as it can be, so that a cache is cut at the best place
  // and holds nothing unused.
  auto consolidate = [&](bool areCachesPlaced) {
    // Maps move one by one first, since one may shrink elements and the next inflate them.
    add(createSinkMapsPass());
    // A filter that read headers above a cache would open each file in each epoch.
    add(createPushFiltersPass({/*readsHeaders=*/areCachesPlaced}));
    add(createSinkMapsPass());
    add(createFuseMapsPass());
    add(createSimplifyPass());
    add(createEliminateDeadFieldsPass());
  };
  // Before any stage moves or fuses, so that neither a cache nor a disabled pass changes which
  // decodes are reduced.
  if (options.optimize && options.approximate) {
    passes.addPass(createSimplifyPass());
    passes.addPass(createReduceDecodePass());
  }
  add(createSimplifyPass());
  consolidate(false);
  add(createHoistCachePass({options.autoCacheBytes}));
  add(createDropVaryingCachesPass());
  // The tail of a split map has new neighbours.
  consolidate(true);

  // After caching, because a random window of a decode could never be cached.
  add(createPushCropPass());
  // After that, to see the windows that a cache of encoded bytes feeds.
  add(createHoldImagesPass());
  // After caching too, because a batch's kernel is never split.
  add(createFuseMapBatchPass());
  add(createSimplifyPass());
  // After batching, so that the tail is one launch for a whole batch.
  add(createPlaceOnDevicePass());
  add(createFuseMapsPass());
  add(createSimplifyPass());
  // Last, because a prefetch stands between the stages that other passes join.
  add(createInsertPrefetchPass());
}
