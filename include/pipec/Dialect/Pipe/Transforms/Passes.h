// The passes that rewrite pipelines, and their order.

#ifndef PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_H
#define PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace pipec {

struct PassOptions;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"

/// Adds the passes that take an imported module to one that is ready for lowering. At -O0 that
/// is only what the program's meaning needs.
void buildOptimizationPipeline(mlir::OpPassManager &passes, const PassOptions &options);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_H
