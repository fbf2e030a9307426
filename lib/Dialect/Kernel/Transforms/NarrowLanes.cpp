// Computes with 64-bit integers in 32-bit lanes, where they are small.
//
// The language's indices are i64, for which AVX2 has no conversion, product or minimum. Each narrow
// vector has a bound, so that none wraps. An integer that is part of an index is expected to be
// small. If it is not, the attempt ends and the scalar loop gives the result.

#include "Widener.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec::kernel;

/// Leaves room for a few additions.
static constexpr unsigned kExpectedBits = 27;
static constexpr int64_t kExpectedBound = int64_t{1} << (kExpectedBits - 1);
static constexpr unsigned kNarrowBits = 32, kWideBits = 64;

static bool isIndexArithmetic(Operation *op) {
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::MinSIOp, arith::MaxSIOp,
             arith::SelectOp, arith::IndexCastOp, math::AbsIOp>(op);
}

void Widener::findIndices(Block &body) {
  Values pending;
  body.walk([&](memref::LoadOp load) { llvm::append_range(pending, load.getIndices()); });
  while (!pending.empty()) {
    Value index = pending.pop_back_val();
    Operation *op = index.getDefiningOp();
    if (isWord(index.getType()) && indices.insert(index).second && op && isIndexArithmetic(op))
      llvm::append_range(pending, op->getOperands());
  }
}

static unsigned countBits(int64_t value) { return APInt(kWideBits, value).getSignificantBits(); }

/// The bits of the largest lane, with its sign.
static unsigned getBound(LaneBuilder &b, const Lanes &lanes, bool isExpectedSmall) {
  if (lanes.isVector())
    return lanes.narrowBits ? lanes.narrowBits : kWideBits;
  std::optional<int64_t> base = getConstantIntValue(lanes.value);
  unsigned bits = base ? countBits(*base) : isExpectedSmall ? kExpectedBits : kWideBits;
  for (int64_t offset : b.getOffsets(lanes.steps, lanes.axes))
    bits = std::max(bits, countBits(offset));
  return bits + !lanes.steps.empty();
}

static Value isLarge(LaneBuilder &b, Value integers, Axes axes) {
  auto constant = [&](int64_t value) {
    Value scalar = b.integer(getElementTypeOrSelf(integers), value);
    return isa<VectorType>(integers.getType()) ? b.splat(scalar, axes) : scalar;
  };
  return b.compare(arith::CmpIPredicate::uge, b.add(integers, constant(kExpectedBound)),
                   constant(2 * kExpectedBound));
}

static Value toNarrowVector(LaneBuilder &b, const Lanes &lanes, Axes axes) {
  if (!lanes.isVector() && !getConstantIntValue(lanes.value))
    b.expect(b.negate(isLarge(b, lanes.value, axes)));
  return b.toVector(lanes, axes, b.getI32Type());
}

/// Conversions to 64 bits.
std::optional<Lanes> Widener::startNarrow(Operation *op, ArrayRef<Lanes> operands, Axes axes) {
  Type from = op->getOperand(0).getType();
  Type narrow = b.getVectorType(axes, b.getI32Type());
  unsigned bits = from.getIntOrFloatBitWidth();
  bool isIndex = indices.contains(op->getResult(0));
  if (isa<arith::ExtSIOp, arith::IndexCastOp>(op)) {
    Value integers = b.toVector(operands[0], axes, b.getI32Type());
    if (isIndex && bits > kExpectedBits) {
      expectInNoLane({isLarge(b, integers, axes), axes});
      bits = kExpectedBits;
    }
    return Lanes{integers, axes, {}, {}, bits};
  }
  if (isa<arith::ExtUIOp, arith::IndexCastUIOp>(op) && bits < kNarrowBits)
    return Lanes{arith::ExtUIOp::create(b, narrow, b.toVector(operands[0], axes, from)),
                 axes,
                 {},
                 {},
                 bits + 1};
  if (!isa<arith::FPToSIOp>(op) || bits < kNarrowBits || !isIndex)
    return std::nullopt;
  Value floats = b.toVector(operands[0], axes, from);
  Value bound = arith::ConstantOp::create(b, b.getFloatAttr(from, kExpectedBound));
  expectInNoLane({arith::CmpFOp::create(b, arith::CmpFPredicate::UGE,
                                        math::AbsFOp::create(b, floats), b.splat(bound, axes)),
                  axes});
  return Lanes{arith::FPToSIOp::create(b, narrow, floats), axes, {}, {}, kExpectedBits};
}

std::optional<Lanes> Widener::keepNarrow(Operation *op, ArrayRef<Lanes> operands, Axes axes) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  Type result = op->getResult(0).getType();
  if (!isWord(op->getOperands().back().getType()))
    return isWord(result) ? startNarrow(op, operands, axes) : std::nullopt;
  if (isWord(result) ? !isIndexArithmetic(op) : !isa<arith::CmpIOp, arith::SIToFPOp>(op))
    return std::nullopt;

  // The operands of an index are indices too, and what one is compared with is near it.
  bool isExpectedSmall = isa<arith::SIToFPOp>(op) || indices.contains(op->getResult(0)) ||
                         (isa<arith::CmpIOp>(op) && (indices.contains(op->getOperand(0)) ||
                                                     indices.contains(op->getOperand(1))));
  bool selects = isa<arith::SelectOp>(op);
  ArrayRef<Lanes> words = operands.drop_front(selects);
  auto bounds = llvm::map_to_vector(
      words, [&](const Lanes &lanes) { return getBound(b, lanes, isExpectedSmall); });

  // A conversion from a float picks the largest i64 if it saturates, which no index does.
  if (selects && isExpectedSmall && bounds[1] <= kNarrowBits && words[1].isVector() &&
      words[0].isUniform() && bounds[0] > kNarrowBits) {
    expectInNoLane(operands[0]);
    return words[1];
  }
  unsigned bits = isa<arith::MulIOp>(op) ? bounds[0] + bounds[1]
                                         : *llvm::max_element(bounds) +
                                               isa<arith::AddIOp, arith::SubIOp, math::AbsIOp>(op);
  if (bits > kNarrowBits)
    return std::nullopt;

  OperationState state(op->getLoc(), op->getName());
  if (selects)
    state.addOperands(b.toVector(operands[0], axes, b.getI1Type()));
  for (const Lanes &word : words)
    state.addOperands(toNarrowVector(b, word, axes));
  if (isa<arith::IndexCastOp>(op))
    return Lanes{state.operands[0], axes, {}, {}, bits};
  state.addTypes(b.getVectorType(axes, isWord(result) ? b.getI32Type() : result));
  state.addAttributes(op->getAttrs());
  return Lanes{b.create(state)->getResult(0), axes, {}, {}, isWord(result) ? bits : 0};
}
