// The plain meaning of a matrix product: one chain for each result.

#include "pipec/Dialect/Calculus/Transforms/Matmul.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace pipec::calculus {

Value buildMultiplyAdd(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value total) {
  if (isa<FloatType>(getElementTypeOrSelf(total)))
    return math::FmaOp::create(b, lhs, rhs, total);
  return arith::AddIOp::create(b, arith::MulIOp::create(b, lhs, rhs), total);
}

bool hasShortChains(MatmulOp op) {
  constexpr int64_t kMaxShortChain = 8;
  int64_t depth = op.getLhs().getType().getShape().back();
  return ShapedType::isStatic(depth) && depth <= kMaxShortChain;
}

static Value buildChain(ImplicitLocOpBuilder &b, MatmulOp op, Value depth, ValueRange at) {
  auto read = [&](Value operand, Value row, Value column) -> Value {
    SmallVector<Value> indices = op.buildStackIndices(b, operand, at.drop_back(2));
    indices.append({row, column});
    return tensor::ExtractOp::create(b, operand, indices);
  };
  auto link = [&](Value k, Value total) {
    Value lhs = read(op.getLhs(), at[at.size() - 2], k);
    return buildMultiplyAdd(b, lhs, read(op.getRhs(), k, at.back()), total);
  };
  auto index = [&](int64_t n) -> Value { return arith::ConstantIndexOp::create(b, n); };

  Value total = arith::ConstantOp::create(b, b.getZeroAttr(op.getType().getElementType()));
  if (hasShortChains(op)) {
    for (int64_t k : llvm::seq(op.getLhs().getType().getShape().back()))
      total = link(index(k), total);
    return total;
  }
  Value first = index(0);
  auto loop = scf::ForOp::create(b, first, depth, index(1), total);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, link(loop.getInductionVar(), loop.getRegionIterArg(0)));
  return loop.getResult(0);
}

void expandMatmul(MatmulOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value depth = b.createOrFold<tensor::DimOp>(op.getLhs(), op.getLhs().getType().getRank() - 1);
  SmallVector<Value> dynamicExtents;
  for (auto [known, extent] : llvm::zip(op.getType().getShape(), op.buildExtents(b)))
    if (ShapedType::isDynamic(known))
      dynamicExtents.push_back(getValueOrCreateConstantIndexOp(b, op.getLoc(), extent));
  Value empty = tensor::EmptyOp::create(b, op.getType(), dynamicExtents);
  op->replaceAllUsesWith(
      buildFromIndices(b, op.getLoc(), empty, [&](OpBuilder &builder, ValueRange at) {
        ImplicitLocOpBuilder inside(op.getLoc(), builder);
        return buildChain(inside, op, depth, at);
      }));
  op.erase();
}

} // namespace pipec::calculus
