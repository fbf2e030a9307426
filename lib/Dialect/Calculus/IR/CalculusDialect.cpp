// Registers, builds and verifies the `calculus` dialect.

#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec::calculus;

#include "pipec/Dialect/Calculus/IR/CalculusDialect.cpp.inc"
#define GET_OP_CLASSES
#include "pipec/Dialect/Calculus/IR/CalculusOps.cpp.inc"

void CalculusDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "pipec/Dialect/Calculus/IR/CalculusOps.cpp.inc"
      >();
}

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getShape();
}

/// For each axis of the product, the operand and the axis that give its extent.
static SmallVector<std::pair<Value, int64_t>> findExtents(Value lhs, Value rhs) {
  auto left = static_cast<int64_t>(getShape(lhs).size());
  auto right = static_cast<int64_t>(getShape(rhs).size());
  SmallVector<std::pair<Value, int64_t>> sources;
  for (int64_t back = std::max(left, right); back > 2; --back)
    if (back > right || (back <= left && getShape(lhs)[left - back] != 1))
      sources.emplace_back(lhs, left - back);
    else
      sources.emplace_back(rhs, right - back);
  sources.append({{lhs, left - 2}, {rhs, right - 1}});
  return sources;
}

static RankedTensorType getProductType(Value lhs, Value rhs) {
  SmallVector<int64_t> shape;
  for (auto [operand, axis] : findExtents(lhs, rhs))
    shape.push_back(getShape(operand)[axis]);
  return RankedTensorType::get(shape, getElementTypeOrSelf(lhs));
}

void MatmulOp::build(OpBuilder &builder, OperationState &state, Value lhs, Value rhs) {
  build(builder, state, getProductType(lhs, rhs), lhs, rhs);
}

LogicalResult MatmulOp::verify() {
  ArrayRef<int64_t> left = getShape(getLhs()), right = getShape(getRhs());
  if (left.size() < 2 || right.size() < 2)
    return emitOpError("expects operands with at least two axes");
  bool agree = left.back() == right[right.size() - 2];
  for (auto [a, b] : llvm::zip(llvm::reverse(left.drop_back(2)), llvm::reverse(right.drop_back(2))))
    agree &= a == b || a == 1 || b == 1;
  if (!agree)
    return emitOpError("expects the extents that meet to be equal, and equally static");
  if (Type expected = getProductType(getLhs(), getRhs()); getType() != expected)
    return emitOpError("must give ") << expected;
  return success();
}

SmallVector<Value> MatmulOp::buildStackIndices(OpBuilder &builder, Value operand,
                                               ValueRange stackIndices) {
  ArrayRef<int64_t> stack = getShape(operand).drop_back(2);
  SmallVector<Value> indices(stackIndices.take_back(stack.size()));
  for (auto [index, extent] : llvm::zip(indices, stack))
    if (extent == 1)
      index = arith::ConstantIndexOp::create(builder, getLoc(), 0);
  return indices;
}

SmallVector<OpFoldResult> MatmulOp::buildExtents(OpBuilder &builder) {
  return llvm::map_to_vector(findExtents(getLhs(), getRhs()), [&](auto source) {
    return tensor::getMixedSize(builder, getLoc(), source.first, source.second);
  });
}

LogicalResult GradOp::verify() {
  if (!llvm::equal(getOperandTypes(), getResultTypes()) ||
      !llvm::equal(getOperandTypes(), getBody()->getArgumentTypes()))
    return emitOpError("expects its operands, its block's arguments and its results to be alike");
  if (getBody()->empty() || !isa<calculus::YieldOp>(getBody()->back()))
    return emitOpError("must end with calculus.yield");
  return success();
}

void SumOp::build(OpBuilder &builder, OperationState &state, Value input, ArrayRef<int64_t> axes,
                  bool mean) {
  SmallVector<int64_t> kept;
  for (auto [axis, extent] : llvm::enumerate(getShape(input)))
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      kept.push_back(extent);
  Type scalar = getElementTypeOrSelf(input);
  build(builder, state, kept.empty() ? scalar : RankedTensorType::get(kept, scalar), input, axes,
        mean);
}
