// Questions about all that leads to a stage.

#ifndef PIPEC_FRONTEND_SEMANTICS_UPSTREAM_H
#define PIPEC_FRONTEND_SEMANTICS_UPSTREAM_H

#include "mlir/IR/BuiltinOps.h"

namespace pipec::frontend {

/// The stages from which a finished stage takes elements: its inputs, and the last that it nests.
llvm::SmallVector<mlir::Operation *> getFeeders(mlir::Operation *stage);

/// Whether a `repeat()` keeps a stage from ending, if it has any elements at all.
bool isEndless(mlir::Operation *stage);

/// Checks the rules that reach through calls: where `is_padding` may stand, and that a cache on
/// disk has a version if an extern feeds it.
void checkUpstream(mlir::ModuleOp module);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_UPSTREAM_H
