// The passes that lower pipelines to a plan and kernels in the LLVM dialect, and their order.

#ifndef PIPEC_CONVERSION_PASSES_H
#define PIPEC_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace pipec {

struct PassOptions;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pipec/Conversion/Passes.h.inc"

/// Adds the passes that take optimised pipelines to the plan and to loops over memory. At -O0
/// each tensor op is a scalar loop nest of its own.
void buildKernelPipeline(mlir::OpPassManager &passes, const PassOptions &options,
                         unsigned vectorBits);

/// Adds the passes that take those loops to the LLVM dialect.
void buildLlvmPipeline(mlir::OpPassManager &passes);

} // namespace pipec

#endif // PIPEC_CONVERSION_PASSES_H
