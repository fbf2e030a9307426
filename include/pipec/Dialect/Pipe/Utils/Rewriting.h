// Edits of stages and bodies that several passes make.

#ifndef PIPEC_DIALECT_PIPE_UTILS_REWRITING_H
#define PIPEC_DIALECT_PIPE_UTILS_REWRITING_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace pipec {

/// The ops of one kind in a pipeline, at any depth, each after its inputs and what it holds.
template <typename Op>
llvm::SmallVector<Op> collect(PipelineOp pipeline) {
  llvm::SmallVector<Op> ops;
  pipeline.walk([&](Op op) { ops.push_back(op); });
  return ops;
}

/// Returns the stage that feeds `use`, first copying it if it feeds others too. That adds no work,
/// since a stage runs once for each use.
mlir::Operation *unshareProducer(mlir::OpOperand &use);

/// Makes the one input of `stage`, a map, the first part of `stage`'s own body, and erases the map.
void absorbInputMap(StageOpInterface stage);

/// Puts `step`, a one-to-one stage that nothing uses, after `stage`, which then yields what the
/// step used to take.
void insertBelow(mlir::Operation *step, StageOpInterface stage);

/// Swaps such a step with `stage`, which is its one user and passes elements on as they are.
void moveBelow(mlir::Operation *step, StageOpInterface stage);

void eraseDeadOps(mlir::Block &block);

/// Builds the element of `generic` at `indices` as scalar code. It reads tensors by
/// `tensor.extract`. The generic is elementwise, as `isElementwise` tells.
mlir::Value buildElementAt(mlir::OpBuilder &builder, mlir::linalg::GenericOp generic,
                           mlir::ValueRange indices);

/// Whether each element of the one result is a function of its indices alone.
bool isElementwise(mlir::linalg::GenericOp generic);

using ElementBuilder = llvm::function_ref<mlir::Value(mlir::OpBuilder &, mlir::ValueRange)>;

/// Builds a generic with no inputs, which fills `destination` with a function of the indices.
mlir::linalg::GenericOp buildFromIndices(mlir::OpBuilder &builder, mlir::Location loc,
                                         mlir::Value destination, ElementBuilder buildElement);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_UTILS_REWRITING_H
