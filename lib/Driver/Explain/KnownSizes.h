// The integers and the sizes of elements that follow from a pipeline's parameters.

#ifndef PIPEC_LIB_DRIVER_EXPLAIN_KNOWNSIZES_H
#define PIPEC_LIB_DRIVER_EXPLAIN_KNOWNSIZES_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Driver/Explanation.h"

namespace pipec {

/// The value of an integer or bool parameter, or nothing if the text is not one.
std::optional<int64_t> parseIntegerParameter(ParameterAttr parameter, llvm::StringRef text);

/// Fills in `?` extents, such as that of `batch(batch_size)`, and changes no op.
class KnownSizes {
public:
  /// A parameter that is not `given` has its default.
  KnownSizes(PipelineOp pipeline, const ParameterTexts &given);

  std::optional<int64_t> getInteger(mlir::Value value) const;
  /// Of one element. A batch counts as full.
  std::optional<int64_t> getBytes(mlir::Value dataset) const;

private:
  /// Extents, of which some may be dynamic. A string's length is a last one.
  using Shape = llvm::SmallVector<int64_t, 4>;
  using Shapes = llvm::SmallVector<Shape, 2>;

  void visit(mlir::Block &block);
  void visitStage(StageOpInterface stage);
  void fold(mlir::Operation *op);
  Shape inferShape(mlir::OpResult result);
  Shapes inferFields(StageOpInterface stage, Shapes inputs) const;

  int64_t getExtent(mlir::OpFoldResult extent) const;
  Shape getShape(mlir::Value value) const;

  llvm::DenseMap<mlir::Value, mlir::IntegerAttr> integers;
  llvm::DenseMap<mlir::Value, Shape> shapes;
  llvm::DenseMap<mlir::Value, Shapes> fields;
};

} // namespace pipec

#endif // PIPEC_LIB_DRIVER_EXPLAIN_KNOWNSIZES_H
