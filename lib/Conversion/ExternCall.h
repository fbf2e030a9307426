// Passes values to a callback of the trainer, and back.

#ifndef PIPEC_LIB_CONVERSION_EXTERNCALL_H
#define PIPEC_LIB_CONVERSION_EXTERNCALL_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// Builds the call, and returns its results. `pack` gives a new buffer that holds a tensor.
llvm::SmallVector<mlir::Value> buildExternCall(kernel::KernelBuilder &b, ExternCallOp call,
                                               llvm::function_ref<mlir::Value(mlir::Value)> pack);

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_EXTERNCALL_H
