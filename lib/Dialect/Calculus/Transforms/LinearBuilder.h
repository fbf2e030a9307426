// Builds the linear functions of which adjoints are made. Each can be differentiated in its turn.

#ifndef PIPEC_DIALECT_CALCULUS_TRANSFORMS_LINEARBUILDER_H
#define PIPEC_DIALECT_CALCULUS_TRANSFORMS_LINEARBUILDER_H

#include "mlir/IR/Builders.h"

namespace pipec::calculus {

/// A value is a float or a tensor of floats. A map takes the axes of a larger tensor to those of
/// one that is broadcast to it, with the constant 0 for an axis that is stretched.
class LinearBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Extents = llvm::SmallVector<mlir::OpFoldResult>;
  using ScalarBody = llvm::function_ref<mlir::Value(mlir::ValueRange scalars)>;

  /// Does without the tensor's elements where it can, so that they need not be computed.
  Extents getExtents(mlir::Value tensor);

  mlir::Value number(mlir::Type scalar, double value);
  /// A value with the shape of `model`.
  mlir::Value fillLike(mlir::Value model, double value);
  mlir::Value add(mlir::Value lhs, mlir::Value rhs);
  /// Divides by an index, in f64.
  mlir::Value divide(mlir::Value value, mlir::Value count);
  mlir::Value convert(mlir::Value scalar, mlir::Type to);

  /// A generic, which reads each input through its map.
  mlir::Value generate(const Extents &extents, mlir::Type scalar, mlir::ValueRange inputs,
                       llvm::ArrayRef<mlir::AffineMap> maps, ScalarBody body);
  mlir::Value broadcast(mlir::Value value, mlir::AffineMap map, const Extents &extents);
  /// The adjoint of `broadcast`: sums what the map leaves out, and puts the rest in its order.
  mlir::Value unbroadcast(mlir::Value tensor, mlir::AffineMap map);
  /// Exchanges the last two axes.
  mlir::Value transpose(mlir::Value matrices);

private:
  mlir::Value mapScalars(mlir::ValueRange values, ScalarBody body);
};

} // namespace pipec::calculus

#endif // PIPEC_DIALECT_CALCULUS_TRANSFORMS_LINEARBUILDER_H
