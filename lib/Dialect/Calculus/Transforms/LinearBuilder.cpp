// Fills, sums, broadcasts and transposes.

#include "LinearBuilder.h"

#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace pipec::calculus {

static bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

LinearBuilder::Extents LinearBuilder::getExtents(Value tensor) {
  if (auto generic = tensor.getDefiningOp<linalg::GenericOp>())
    return getExtents(generic.getOutputs().front());
  if (auto product = tensor.getDefiningOp<MatmulOp>())
    return product.buildExtents(*this);
  return tensor::getMixedSizes(*this, getLoc(), tensor);
}

Value LinearBuilder::number(Type scalar, double value) {
  return arith::ConstantOp::create(*this, getFloatAttr(scalar, value));
}

Value LinearBuilder::generate(const Extents &extents, Type scalar, ValueRange inputs,
                              ArrayRef<AffineMap> maps, ScalarBody body) {
  Value empty = tensor::EmptyOp::create(*this, extents, scalar);
  SmallVector<AffineMap> allMaps(maps);
  allMaps.push_back(getMultiDimIdentityMap(extents.size()));
  SmallVector<utils::IteratorType> loops(extents.size(), utils::IteratorType::parallel);
  auto generic = linalg::GenericOp::create(*this, TypeRange(empty.getType()), inputs,
                                           ValueRange(empty), allMaps, loops);
  InsertionGuard guard(*this);
  Block *block = createBlock(&generic.getRegion());
  for (Value operand : generic->getOperands())
    block->addArgument(getElementTypeOrSelf(operand), getLoc());
  linalg::YieldOp::create(*this, body(block->getArguments().drop_back()));
  return generic.getResult(0);
}

Value LinearBuilder::mapScalars(ValueRange values, ScalarBody body) {
  if (!isTensor(values.front()))
    return body(values);
  Extents extents = getExtents(values.front());
  SmallVector<AffineMap> maps(values.size(), getMultiDimIdentityMap(extents.size()));
  return generate(extents, getElementTypeOrSelf(values.front()), values, maps, body);
}

Value LinearBuilder::fillLike(Value model, double value) {
  Value scalar = number(getElementTypeOrSelf(model), value);
  return isTensor(model) ? broadcast(scalar, {}, getExtents(model)) : scalar;
}

Value LinearBuilder::add(Value lhs, Value rhs) {
  return mapScalars({lhs, rhs},
                    [&](ValueRange x) { return createOrFold<arith::AddFOp>(x[0], x[1]); });
}

Value LinearBuilder::convert(Value scalar, Type to) {
  if (scalar.getType() == to)
    return scalar;
  if (scalar.getType().getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(*this, to, scalar);
  return arith::TruncFOp::create(*this, to, scalar);
}

Value LinearBuilder::divide(Value value, Value count) {
  Value divisor = createOrFold<arith::SIToFPOp>(
      getF64Type(), createOrFold<arith::IndexCastOp>(getI64Type(), count));
  return mapScalars(value, [&](ValueRange x) {
    return convert(arith::DivFOp::create(*this, convert(x[0], getF64Type()), divisor),
                   x[0].getType());
  });
}

Value LinearBuilder::broadcast(Value value, AffineMap map, const Extents &extents) {
  if (!isTensor(value))
    return generate(extents, value.getType(), {}, {}, [&](ValueRange) { return value; });
  if (map.isIdentity())
    return value;
  return generate(extents, getElementTypeOrSelf(value), value, map,
                  [](ValueRange x) { return x[0]; });
}

Value LinearBuilder::unbroadcast(Value tensor, AffineMap map) {
  Extents extents = getExtents(tensor);
  Extents target(map.getNumResults(), getIndexAttr(1));
  SmallVector<int64_t> summed;
  SmallVector<AffineExpr> kept;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    if (std::optional<unsigned> place = map.getResultPosition(getAffineDimExpr(axis))) {
      target[*place] = extent;
      kept.push_back(getAffineDimExpr(*place));
    } else {
      summed.push_back(static_cast<int64_t>(axis));
    }
  }
  Value total = summed.empty() ? tensor : SumOp::create(*this, tensor, summed, /*mean=*/false);
  if (target.empty())
    return total;
  return broadcast(total, AffineMap::get(target.size(), 0, kept, getContext()), target);
}

Value LinearBuilder::transpose(Value matrices) {
  Extents extents = getExtents(matrices);
  auto order = llvm::to_vector(llvm::seq<unsigned>(extents.size()));
  std::swap(extents.back(), extents[extents.size() - 2]);
  std::swap(order.back(), order[order.size() - 2]);
  return broadcast(matrices, AffineMap::getPermutationMap(order, getContext()), extents);
}

} // namespace pipec::calculus
