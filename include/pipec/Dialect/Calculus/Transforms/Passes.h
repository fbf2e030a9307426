// The passes that turn gradients and matrix products into plainer ops.

#ifndef PIPEC_DIALECT_CALCULUS_TRANSFORMS_PASSES_H
#define PIPEC_DIALECT_CALCULUS_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace pipec::calculus {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pipec/Dialect/Calculus/Transforms/Passes.h.inc"

} // namespace pipec::calculus

#endif // PIPEC_DIALECT_CALCULUS_TRANSFORMS_PASSES_H
