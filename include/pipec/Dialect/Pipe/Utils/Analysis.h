// Facts about bodies and datasets, derived from the interfaces of their ops.

#ifndef PIPEC_DIALECT_PIPE_UTILS_ANALYSIS_H
#define PIPEC_DIALECT_PIPE_UTILS_ANALYSIS_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "llvm/ADT/SetVector.h"

namespace pipec {

/// The first op of `body` that has effects, or does not say that it has none. Null if none.
/// A pinned failure does not count.
mlir::Operation *findEffect(mlir::Block &body);

/// Whether an op of a body can fail its element by itself.
bool canFail(mlir::Operation *op);

/// Whether `op` is or holds a `pipe.keep`.
bool hasPinnedFailures(mlir::Operation *op);

/// The stages whose failures an `ignore_errors` may drop.
llvm::SetVector<mlir::Operation *> findStagesAboveIgnoreErrors(PipelineOp pipeline);

/// Whether asking the stage for an element can wait for files or callbacks, apart from its inputs.
bool waits(StageOpInterface stage);

/// The dataset that a nested block yields.
inline mlir::Value getNestedOutput(mlir::Block &nested) {
  return nested.getTerminator()->getOperand(0);
}

/// The stages from which a stage takes elements: its inputs, and the last that it nests.
llvm::SmallVector<mlir::Operation *> getFeeders(mlir::Operation *stage);

/// The `repeat()` that keeps a stage from ending, if it has any elements at all. Null if none.
mlir::Operation *findEndlessRepeat(mlir::Operation *stage);

/// Whether `body` draws or asks for the epoch.
inline bool usesKey(mlir::Block &body) { return !body.getArgument(0).use_empty(); }

bool asksIfPadding(mlir::Operation *stage);

inline mlir::Block::BlockArgListType getFieldArguments(mlir::Block &body) {
  return body.getArguments().drop_front();
}

/// The operands of `op`, and what its regions use from outside it.
llvm::SetVector<mlir::Value> getUsedValues(mlir::Operation *op);

CostClass getCostClass(mlir::Operation *op);
CostClass getCostClass(mlir::Block &body);

/// A typical size of a value, for comparison with another.
double estimateBytes(mlir::Type type);

/// What is known of a dataset from the stages that make it.
struct Provenance {
  /// The stage because of which an identity can have another value in the next epoch, if any.
  mlir::Operation *valuesVaryAt = nullptr;
  /// The stage because of which the next epoch can have another order, if any.
  mlir::Operation *orderVariesAt = nullptr;
  /// The costliest body on the way, if there is a body.
  std::optional<CostClass> cost;
  /// Whether any stage on the way waits for files or callbacks.
  bool blocks = false;

  static Provenance of(mlir::Value dataset);

  bool isFixed() const { return !valuesVaryAt && !orderVariesAt; }
};

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_UTILS_ANALYSIS_H
