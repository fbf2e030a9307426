// The ops of the `pipe` dialect, and their interfaces.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEOPS_H
#define PIPEC_DIALECT_PIPE_IR_PIPEOPS_H

#include "pipec/Dialect/Pipe/IR/PipeTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace pipec {

/// The order of the work for one element, from least to most.
enum class CostClass {
  Scalar, ///< A few instructions.
  Tensor, ///< A few instructions for each number of a tensor.
  Heavy,  ///< Decoding, resampling, or a loop or call of unknown length.
};

} // namespace pipec

#include "pipec/Dialect/Pipe/IR/PipeInterfaces.h.inc"
#define GET_OP_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeOps.h.inc"

#endif // PIPEC_DIALECT_PIPE_IR_PIPEOPS_H
