// The rules on all that leads to a stage.

#ifndef PIPEC_FRONTEND_SEMANTICS_UPSTREAM_H
#define PIPEC_FRONTEND_SEMANTICS_UPSTREAM_H

#include "mlir/IR/BuiltinOps.h"

namespace pipec::frontend {

/// Checks the rules that reach through calls: where `is_padding` may stand, and that a cache on
/// disk has a version if an extern feeds it.
void checkUpstream(mlir::ModuleOp module);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_UPSTREAM_H
