// From the text of a program to the `pipe` dialect.

#ifndef PIPEC_FRONTEND_FRONTEND_H
#define PIPEC_FRONTEND_FRONTEND_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace pipec {

/// Parses and type-checks the main buffer of `sources`, to which it adds each imported file.
/// Faults are reported as diagnostics of `context`, and the result is then null.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(llvm::SourceMgr &sources,
                                                mlir::MLIRContext &context);

} // namespace pipec

#endif // PIPEC_FRONTEND_FRONTEND_H
