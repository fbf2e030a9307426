// The last step of the front end.

#ifndef PIPEC_FRONTEND_EXPANSION_H
#define PIPEC_FRONTEND_EXPANSION_H

#include "mlir/IR/BuiltinOps.h"

namespace pipec::frontend {

/// Takes the gradients, and writes out the ops that were kept whole for them. Fails, with a
/// diagnostic, if one cannot be taken.
llvm::LogicalResult expandCalculus(mlir::ModuleOp module);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_EXPANSION_H
