// The passes that rewrite pipelines, and their order.

#ifndef PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_H
#define PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace pipec {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"

/// Adds the passes that take an imported module to one that is ready for lowering. Without
/// `optimize` that is only what the program's meaning needs.
void buildOptimizationPipeline(mlir::OpPassManager &passes, bool optimize, int64_t autoCacheBytes);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_H
