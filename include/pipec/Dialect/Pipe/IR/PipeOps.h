// The ops of the `pipe` dialect, and their interfaces.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEOPS_H
#define PIPEC_DIALECT_PIPE_IR_PIPEOPS_H

#include "pipec/Dialect/Pipe/IR/PipeTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace pipec {

/// The order of the work for one element, from least to most.
enum class CostClass {
  Scalar,   ///< A few instructions.
  Tensor,   ///< A few instructions for each number of a tensor.
  Heavy,    ///< Decoding, resampling, or a loop of unknown length.
  Blocking, ///< A callback, which may wait.
};

/// How the fields of a stage come from its input fields.
enum class FieldFlow {
  Computed,  ///< Its body yields them. Without a body, they are forwarded.
  Forwarded, ///< Field `i` is made of input field `i` alone. A source can leave out any field.
  Opaque,    ///< It needs all of its input fields, and yields all of its own.
};

/// How the elements of a stage are made of its input's.
enum class Grouping {
  None,    ///< It neither joins nor cuts them.
  Batches, ///< Of a fixed number of consecutive samples.
  Buckets, ///< Batches of samples that it chooses.
  Windows, ///< Each is one sample, made of several elements.
  Pieces,  ///< Each is one sample, cut from elements.
};

/// The effect of `pipe.keep`. It keeps work alive, and stands in the way of no rewrite.
struct FailureResource : mlir::SideEffects::Resource::Base<FailureResource> {
  llvm::StringRef getName() final { return "pipe.failure"; }
};

} // namespace pipec

#include "pipec/Dialect/Pipe/IR/PipeInterfaces.h.inc"

namespace pipec {

/// Checks that each input of a stage has the stage's fields.
llvm::LogicalResult verifySameFields(mlir::Operation *stage);

/// Gives the stage's empty region its block, which takes a key, the input fields and `extra`.
mlir::Block &addBody(mlir::Operation *stage, mlir::TypeRange extra = {});

} // namespace pipec

#define GET_OP_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeOps.h.inc"

#endif // PIPEC_DIALECT_PIPE_IR_PIPEOPS_H
