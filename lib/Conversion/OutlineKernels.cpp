// Replaces the pipelines with a plan and their kernels.

#include "LoadedFiles.h"
#include "Planner.h"

#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;
namespace json = llvm::json;

namespace {

/// Reports the first op that the runtime has no way to run.
WalkResult checkRunnable(Operation *op) {
  bool isOpaqueStage =
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<DatasetType>) && !isa<StageOpInterface>(op);
  if (isOpaqueStage || isa<func::CallOp>(op))
    return op->emitOpError("cannot be part of a plan");
  if (auto cache = dyn_cast<CacheOp>(op); cache && Provenance::of(cache.getInput()).valuesVaryAt)
    return op->emitOpError("has an input that varies; run pipe-drop-varying-caches first");
  return WalkResult::advance();
}

struct OutlineKernelsPass : pipec::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module.walk(checkRunnable).wasInterrupted())
      return signalPassFailure();

    KernelOutliner outliner(module, chunked);
    json::Array pipelines;
    for (PipelineOp pipeline : llvm::to_vector(module.getOps<PipelineOp>())) {
      if (failed(hoistLoadedPaths(pipeline)))
        return signalPassFailure();
      json::Object plan = planPipeline(pipeline, outliner);
      plan["chunked"] = chunked.getValue();
      pipelines.push_back(std::move(plan));
      pipeline.erase();
    }
    json::Value plan = json::Object{{"pipelines", std::move(pipelines)}};
    module->setAttr(kernel::kPlanAttribute,
                    StringAttr::get(&getContext(), llvm::formatv("{0:2}", plan).str()));
    module->setAttr(kernel::kTableAttribute, outliner.getTable());
  }
};

} // namespace
