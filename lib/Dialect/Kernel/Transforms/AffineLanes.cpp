// Integer arithmetic that leaves the lanes at constant distances, for certain or as a guess.
//
// A clamp, a reflection or a negative index bends the lanes only at the edge of an image. So the
// guess is that all lanes compare alike, and that a choice falls on the side that moves forward.

#include "AffineLanes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec::kernel;
using Predicate = arith::CmpIPredicate;
using Result = std::optional<Lanes>;

static SmallVector<int64_t> combineSteps(LaneBuilder &b, int64_t left, const Lanes &lhs,
                                         int64_t right, const Lanes &rhs) {
  return llvm::map_to_vector(llvm::seq(b.getRank()), [&](unsigned axis) {
    return left * lhs.step(axis) + right * rhs.step(axis);
  });
}

static bool isOrdering(Predicate predicate) {
  return predicate != Predicate::eq && predicate != Predicate::ne;
}

static bool isSignedOrdering(Predicate predicate) {
  return llvm::is_contained({Predicate::slt, Predicate::sle, Predicate::sgt, Predicate::sge},
                            predicate);
}

namespace {

class AffineArithmetic {
public:
  explicit AffineArithmetic(LaneBuilder &b) : b(b) {}

  Result apply(Operation *op, ArrayRef<Lanes> in) {
    if (llvm::all_of(in, [](const Lanes &lanes) { return lanes.steps.empty(); }))
      return Lanes{copy(op, in)};
    return llvm::TypeSwitch<Operation *, Result>(op)
        .Case([&](arith::AddIOp) { return combine(copy(op, in), 1, in[0], 1, in[1]); })
        .Case([&](arith::SubIOp) { return combine(copy(op, in), 1, in[0], -1, in[1]); })
        .Case([&](arith::MulIOp) { return scale(copy(op, in), in[0], in[1]); })
        .Case([&](arith::IndexCastOp) { return Lanes::affine(copy(op, in), in[0].steps); })
        .Case([&](arith::CmpIOp order) { return compare(order.getPredicate(), in[0], in[1]); })
        .Case([&](arith::SelectOp) { return choose(in[0], in[1], in[2]); })
        .Case([&](arith::MinSIOp) { return chooseBy(Predicate::sle, in[0], in[1]); })
        .Case([&](arith::MaxSIOp) { return chooseBy(Predicate::sge, in[0], in[1]); })
        .Case([&](math::AbsIOp) { return absolute(in[0]); })
        .Default([](Operation *) { return std::nullopt; });
  }

private:
  Value copy(Operation *op, ArrayRef<Lanes> in) {
    IRMapping mapping;
    for (auto [operand, lanes] : llvm::zip(op->getOperands(), in))
      mapping.map(operand, lanes.value);
    Operation *clone = b.clone(*op, mapping);
    SmallVector<Value> folded;
    return succeeded(b.tryFold(clone, folded)) && !folded.empty() ? folded[0] : clone->getResult(0);
  }

  Result combine(Value base, int64_t left, const Lanes &lhs, int64_t right, const Lanes &rhs) {
    auto isTooLarge = [](int64_t n) { return n < -kMaxStep || n > kMaxStep; };
    if (isTooLarge(left) || isTooLarge(right))
      return std::nullopt;
    SmallVector<int64_t> steps = combineSteps(b, left, lhs, right, rhs);
    return llvm::any_of(steps, isTooLarge) ? Result() : Lanes::affine(base, steps);
  }

  Result scale(Value product, const Lanes &lhs, const Lanes &rhs) {
    for (auto [scaled, factor] : {std::pair(&lhs, &rhs), std::pair(&rhs, &lhs)})
      if (std::optional<int64_t> known = getConstantIntValue(factor->value);
          known && factor->steps.empty())
        return combine(product, *known, *scaled, 0, *factor);
    return std::nullopt;
  }

  Value plus(const Lanes &lanes, int64_t offset) {
    return b.add(lanes.value, b.integer(lanes.value.getType(), offset));
  }

  /// If neither side wraps, all lanes agree when the two with the extreme differences do.
  Result compare(Predicate predicate, const Lanes &lhs, const Lanes &rhs) {
    if (!isOrdering(predicate))
      return std::nullopt;
    Axes axes = lhs.axes | rhs.axes;
    SmallVector<int64_t> left = b.getOffsets(lhs.steps, axes),
                         right = b.getOffsets(rhs.steps, axes);
    SmallVector<int64_t> differences = b.getOffsets(combineSteps(b, 1, lhs, -1, rhs), axes);
    auto compareLane = [&](const int64_t *difference) {
      auto lane = difference - differences.begin();
      return b.compare(predicate, plus(lhs, left[lane]), plus(rhs, right[lane]));
    };
    auto doesNotWrap = [&](const Lanes &lanes, ArrayRef<int64_t> offsets) {
      return b.compare(isSignedOrdering(predicate) ? Predicate::sle : Predicate::ule,
                       plus(lanes, *llvm::min_element(offsets)),
                       plus(lanes, *llvm::max_element(offsets)));
    };
    Lanes result{compareLane(llvm::min_element(differences))};
    result.holds =
        b.compare(Predicate::eq, result.value, compareLane(llvm::max_element(differences)));
    result.holds = b.both(result.holds, doesNotWrap(lhs, left));
    result.holds = b.both(result.holds, doesNotWrap(rhs, right));
    return result;
  }

  Lanes choose(const Lanes &condition, const Lanes &yes, const Lanes &no) {
    if (yes.steps == no.steps) {
      Lanes result = Lanes::affine(
          b.createOrFold<arith::SelectOp>(condition.value, yes.value, no.value), yes.steps);
      result.holds = condition.holds;
      return result;
    }
    auto likelihood = [](const Lanes &lanes) { return std::pair(lanes.axes != 0, lanes.steps); };
    bool guessesYes =
        getConstantIntValue(condition.value).value_or(likelihood(no) < likelihood(yes));
    Lanes result = guessesYes ? yes : no;
    result.holds =
        b.both(condition.holds, guessesYes ? condition.value : b.negate(condition.value));
    return result;
  }

  Lanes chooseBy(Predicate predicate, const Lanes &lhs, const Lanes &rhs) {
    return choose(*compare(predicate, lhs, rhs), lhs, rhs);
  }

  Lanes absolute(const Lanes &lanes) {
    Lanes zero{b.zeros(lanes.value.getType())};
    Value negated = b.createOrFold<arith::SubIOp>(zero.value, lanes.value);
    return choose(*compare(Predicate::sge, lanes, zero), lanes,
                  *combine(negated, -1, lanes, 0, zero));
  }

  LaneBuilder &b;
};

} // namespace

Result pipec::kernel::keepAffine(LaneBuilder &b, Operation *op, ArrayRef<Lanes> operands) {
  auto isIndexOrFlag = [](Type type) { return isWord(type) || type.isInteger(1); };
  if (!op->hasTrait<OpTrait::Vectorizable>() || !isHarmless(op) || op->getNumResults() != 1 ||
      !isIndexOrFlag(op->getResult(0).getType()) ||
      !llvm::all_of(op->getOperandTypes(), isIndexOrFlag) ||
      llvm::any_of(operands, std::mem_fn(&Lanes::isVector)))
    return std::nullopt;
  Result result = AffineArithmetic(b).apply(op, operands);
  if (!result || (!result->steps.empty() && !isWord(result->value.getType())))
    return std::nullopt;
  for (const Lanes &operand : operands)
    result->holds = b.both(result->holds, operand.holds);
  if (!result->holds)
    return Lanes::affine(result->value, result->steps);
  if (matchPattern(result->holds, m_Zero()))
    return std::nullopt;
  // Where the guess is wrong, it varies as its operands do.
  for (const Lanes &operand : operands)
    result->axes |= operand.axes;
  return result;
}

/// `a + offsets < b` is `offsets < b - a`, and that fits in bytes once the right side is clamped.
Value pipec::kernel::compareInBytes(LaneBuilder &b, Predicate predicate, const Lanes &lhs,
                                    const Lanes &rhs, Axes axes) {
  constexpr int64_t kBound = std::numeric_limits<int8_t>::max();
  if (lhs.isVector() || rhs.isVector() || !isWord(lhs.value.getType()) ||
      !isSignedOrdering(predicate))
    return {};
  SmallVector<int64_t> offsets = b.getOffsets(combineSteps(b, 1, lhs, -1, rhs), axes);
  if (llvm::any_of(offsets, [](int64_t offset) { return std::abs(offset) >= kBound; }))
    return {};
  // A program's own integers may be so large that their difference wraps.
  Type word = lhs.value.getType();
  constexpr int64_t kHuge = int64_t{1} << 61;
  for (Value side : {lhs.value, rhs.value})
    b.expect(
        b.compare(Predicate::ult, b.add(side, b.integer(word, kHuge)), b.integer(word, 2 * kHuge)));
  Value distance = arith::SubIOp::create(b, rhs.value, lhs.value);
  distance = arith::MinSIOp::create(b, distance, b.integer(word, kBound));
  distance = arith::MaxSIOp::create(b, distance, b.integer(word, -kBound));
  return b.compare(predicate, b.integers(b.getI8Type(), offsets),
                   b.toVector({distance}, axes, b.getI8Type()));
}
