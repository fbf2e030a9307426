// Passes values to a callback of the trainer or a function of the runtime, and back.

#ifndef PIPEC_LIB_CONVERSION_EXTERNCALL_H
#define PIPEC_LIB_CONVERSION_EXTERNCALL_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// Builds `call`, an extern's or a built-in's, and returns its results. `pack` gives a dense buffer
/// that holds a tensor.
llvm::SmallVector<mlir::Value> buildExternCall(kernel::KernelBuilder &b, mlir::Operation *call,
                                               llvm::function_ref<mlir::Value(mlir::Value)> pack);

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_EXTERNCALL_H
