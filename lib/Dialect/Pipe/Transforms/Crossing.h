// Values that become fields where a body is cut in two.

#ifndef PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_CROSSING_H
#define PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_CROSSING_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// What `op` uses from its own block.
llvm::SmallVector<mlir::Value> getLocalOperands(mlir::Operation *op);

/// The type of the field that carries a value of a stage's body. Its signedness is a guess, for
/// those who read the plan.
mlir::Type getFieldType(mlir::Value value);

/// An `index` crosses as an i64. This converts either way.
mlir::Value convertCrossing(mlir::OpBuilder &builder, mlir::Value value, mlir::Type type);

} // namespace pipec

#endif // PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_CROSSING_H
