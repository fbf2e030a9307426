// What a scalar of a loop body is across the iterations that one vector covers.

#include "Lanes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace pipec::kernel;

bool pipec::kernel::isWord(Type type) { return type.isIndex() || type.isInteger(64); }

bool pipec::kernel::isHarmless(Operation *op) {
  // MLIR calls a remainder pure, but it traps as a quotient does.
  auto check = [](Operation *inner) {
    bool traps = isa<arith::RemSIOp, arith::RemUIOp>(inner) &&
                 !matchPattern(inner->getOperand(1), m_Constant());
    // A loop may be short only under its guard.
    return traps || isa<LoopLikeOpInterface>(inner) ? WalkResult::interrupt()
                                                    : WalkResult::advance();
  };
  return isPure(op) && !op->walk(check).wasInterrupted();
}

Lanes Lanes::affine(Value base, ArrayRef<int64_t> steps) {
  Lanes lanes{base};
  for (auto [axis, step] : llvm::enumerate(steps))
    lanes.axes |= Axes{step != 0} << axis;
  if (lanes.axes)
    lanes.steps.assign(steps);
  return lanes;
}

static bool has(Axes axes, size_t axis) { return (axes >> axis & 1) != 0; }

Axes LaneBuilder::getAllAxes() const {
  Axes axes = 0;
  for (auto [axis, extent] : llvm::enumerate(tile))
    axes |= Axes{extent > 1} << axis;
  return axes;
}

int64_t LaneBuilder::count(Axes axes) const {
  return static_cast<int64_t>(getOffsets({}, axes).size());
}

VectorType LaneBuilder::getVectorType(Axes axes, Type scalar) const {
  return VectorType::get(count(axes), scalar);
}

SmallVector<int64_t> LaneBuilder::getOffsets(ArrayRef<int64_t> steps, Axes axes) const {
  SmallVector<int64_t> offsets{0};
  for (auto [axis, extent] : llvm::enumerate(tile)) {
    if (!has(axes, axis))
      continue;
    SmallVector<int64_t> finer;
    for (int64_t offset : offsets)
      for (int64_t coordinate : llvm::seq(extent))
        finer.push_back(offset + (steps.empty() ? 0 : steps[axis] * coordinate));
    offsets = std::move(finer);
  }
  return offsets;
}

SmallVector<int64_t> LaneBuilder::project(Axes to, Axes from) const {
  SmallVector<int64_t> strides(tile.size());
  int64_t stride = 1;
  for (size_t axis : llvm::reverse(llvm::seq(tile.size())))
    if (has(from, axis))
      strides[axis] = std::exchange(stride, stride * tile[axis]);
  return getOffsets(strides, to);
}

Value LaneBuilder::toVector(const Lanes &lanes, Axes axes, Type scalar) {
  Value value = castIntegers(lanes.value, scalar);
  if (lanes.isVector())
    return createOrFold<vector::ShuffleOp>(value, value, project(axes, lanes.axes));
  value = splat(value, axes);
  return lanes.steps.empty() ? value : add(value, integers(scalar, getOffsets(lanes.steps, axes)));
}

Value LaneBuilder::castIntegers(Value value, Type scalar) {
  Type from = getElementTypeOrSelf(value);
  if (from == scalar)
    return value;
  auto vector = dyn_cast<VectorType>(value.getType());
  Type to = vector ? vector.clone(scalar) : scalar;
  if (from.isIndex() || scalar.isIndex())
    return createOrFold<arith::IndexCastOp>(to, value);
  if (from.getIntOrFloatBitWidth() < scalar.getIntOrFloatBitWidth())
    return createOrFold<arith::ExtSIOp>(to, value);
  return createOrFold<arith::TruncIOp>(to, value);
}

Value LaneBuilder::splat(Value scalar, Axes axes) {
  return createOrFold<vector::BroadcastOp>(getVectorType(axes, scalar.getType()), scalar);
}

Value LaneBuilder::zeros(Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }

static IntegerAttr wrap(Type scalar, int64_t value) {
  unsigned bits = scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth();
  return IntegerAttr::get(scalar, APInt(64, value).trunc(bits));
}

Value LaneBuilder::integers(Type scalar, ArrayRef<int64_t> values) {
  SmallVector<Attribute> elements;
  for (int64_t value : values)
    elements.push_back(wrap(scalar, value));
  auto type = VectorType::get(static_cast<int64_t>(values.size()), scalar);
  return arith::ConstantOp::create(*this, DenseElementsAttr::get(type, elements));
}

Value LaneBuilder::integer(Type scalar, int64_t value) {
  return arith::ConstantOp::create(*this, wrap(scalar, value));
}

Value LaneBuilder::any(Value bools) {
  return vector::ReductionOp::create(*this, vector::CombiningKind::OR, bools);
}

Value LaneBuilder::negate(Value bools) {
  return compare(arith::CmpIPredicate::eq, bools, zeros(bools.getType()));
}

Value LaneBuilder::both(Value lhs, Value rhs) {
  Value result = !lhs ? rhs : !rhs ? lhs : createOrFold<arith::AndIOp>(lhs, rhs);
  return result && matchPattern(result, m_One()) ? Value() : result;
}

void LaneBuilder::expect(Value condition) {
  if (!matchPattern(condition, m_One()))
    AssertOp::create(*this, call(), condition, StringAttr(), ValueRange());
}
