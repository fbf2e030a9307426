// The order of the passes that lower pipelines.

#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Calculus/Transforms/Passes.h"
#include "pipec/Dialect/Kernel/Transforms/Passes.h"
#include "pipec/Support/PassOptions.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void pipec::buildKernelPipeline(OpPassManager &passes, const PassOptions &options,
                                unsigned vectorBits) {
  bool optimize = options.optimize;
  auto addToKernels = [&](std::unique_ptr<Pass> pass) {
    if (options.runs(pass->getArgument()))
      passes.addNestedPass<func::FuncOp>(std::move(pass));
  };
  passes.addPass(createOutlineKernelsPass({/*chunked=*/optimize}));
  // Before fusion, which could not look through the check on a tensor.
  addToKernels(createLowerElementOpsPass());
  // Before fusion, which would move the tests of a pad into its reader.
  addToKernels(kernel::createBuildPadsPass());
  addToKernels(kernel::createFuseLoopsPass());
  // After fusion, which brings a byte and its division together. Such CPUs have FMA.
  if (vectorBits >= 256)
    addToKernels(kernel::createReplaceDivisionsPass());
  // After fusion, which would make a resize's weights again for each pixel.
  addToKernels(createExpandForDevicePass());
  // After fusion, which works on tensors alone: a tiled product reads and writes buffers.
  addToKernels(calculus::createLowerMatmulPass({optimize ? vectorBits : 0}));

  // After fusion, so that only the tensors that are left get memory.
  passes.addPass(createAssignBuffersPass());
  addToKernels(kernel::createReuseLoopBuffersPass());
  addToKernels(createConvertLinalgToParallelLoopsPass());
  addToKernels(createLowerAffinePass());
  // Before allocations are placed, since it decides which are on the GPU.
  passes.addPass(createOffloadPass({/*tile=*/optimize}));
  addToKernels(kernel::createPlaceAllocationsPass());
  addToKernels(kernel::createVectorizePass({vectorBits}));
}

void pipec::buildLlvmPipeline(OpPassManager &passes) {
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
  // An assertion leaves its function early, which needs branches.
  passes.addPass(createSCFToControlFlowPass());
  passes.addNestedPass<func::FuncOp>(kernel::createLowerAttemptsPass());
  passes.addPass(createConvertVectorToLLVMPass());
  passes.addPass(createConvertKernelToLlvmPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}
