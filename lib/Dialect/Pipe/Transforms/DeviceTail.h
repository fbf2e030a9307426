// Chooses where to cut a body so that its tail can run on the GPU.

#ifndef PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_DEVICETAIL_H
#define PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_DEVICETAIL_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "llvm/ADT/SetVector.h"

namespace pipec {

/// The *tail* is the last elementwise loops of a map's or a batch's body, as far back as no more
/// bytes cross for it. It neither fails nor draws.
class DeviceTail {
public:
  explicit DeviceTail(StageOpInterface stage);

  bool empty() const { return tail.empty(); }
  /// For one element of a map, or one row of a batch.
  double getBytesBefore() const { return bytesBefore; }
  double getBytesAfter() const { return countBytes(); }

  /// Reduces the stage to its head, and returns the tail: a new map that it feeds.
  MapOp apply();

private:
  bool canMove(mlir::Operation *op) const;
  void growFrom(mlir::Value result);
  llvm::SetVector<mlir::Value> findCrossing() const;
  double countBytes() const;
  mlir::Type stack(mlir::Type field);
  mlir::Value buildForAllRows(mlir::OpBuilder &builder, mlir::Operation *op, mlir::Value rows,
                              const mlir::IRMapping &stacked);

  StageOpInterface stage;
  mlir::Block &body;
  bool isBatch;
  llvm::SetVector<mlir::Operation *> tail;
  double bytesBefore;
};

} // namespace pipec

#endif // PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_DEVICETAIL_H
