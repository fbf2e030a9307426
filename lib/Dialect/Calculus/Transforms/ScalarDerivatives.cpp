// One rule for each op on floats. At a kink, a derivative is the mean of those on either side.

#include "ScalarDerivatives.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using Predicate = arith::CmpFPredicate;

namespace pipec::calculus {
namespace {

/// `x` is the operand in question, `y` the result, and `g` the result's adjoint. No `math` op is
/// folded, since MLIR would call the host's library.
class Rules {
public:
  Rules(LinearBuilder &b, OpOperand &operand, Value adjoint)
      : b(b), isFirst(operand.getOperandNumber() == 0), operand(operand), x(operand.get()),
        y(operand.getOwner()->getResult(0)), g(adjoint) {}

  Value operator()(arith::AddFOp) { return g; }
  Value operator()(arith::SubFOp) { return isFirst ? g : negate(g); }
  Value operator()(arith::NegFOp) { return negate(g); }
  Value operator()(arith::MulFOp) { return times(g, other()); }
  Value operator()(arith::DivFOp op) {
    Value share = over(g, op.getRhs());
    return isFirst ? share : negate(times(share, y));
  }
  Value operator()(arith::RemFOp op) {
    if (isFirst)
      return g;
    return times(g, math::RoundEvenOp::create(b, over(minus(y, op.getLhs()), x)));
  }
  Value operator()(arith::ExtFOp) { return b.convert(g, x.getType()); }
  Value operator()(arith::TruncFOp) { return b.convert(g, x.getType()); }
  Value operator()(arith::SelectOp op) {
    Value zero = number(0);
    return operand.getOperandNumber() == 1 ? select(op.getCondition(), g, zero)
                                           : select(op.getCondition(), zero, g);
  }
  Value operator()(arith::MinimumFOp) { return shareUnless(Predicate::OGT); }
  Value operator()(arith::MaximumFOp) { return shareUnless(Predicate::OLT); }

  Value operator()(math::AbsFOp) {
    Value zero = number(0);
    Value rising = select(compare(Predicate::OEQ, x, zero), zero, g);
    Value falls = compare(Predicate::OLT, x, zero);
    return select(falls, negate(g), rising);
  }
  Value operator()(math::FloorOp) { return {}; }
  Value operator()(math::CeilOp) { return {}; }
  Value operator()(math::RoundEvenOp) { return {}; }
  Value operator()(math::SqrtOp) { return over(g, b.add(y, y)); }
  Value operator()(math::ExpOp) { return times(g, y); }
  Value operator()(math::LogOp) { return over(g, x); }
  Value operator()(math::Log1pOp) { return over(g, b.add(x, number(1))); }
  Value operator()(math::SinOp) { return times(g, math::CosOp::create(b, x)); }
  Value operator()(math::CosOp) { return negate(times(g, math::SinOp::create(b, x))); }
  Value operator()(math::TanhOp) {
    Value one = number(1);
    Value below = minus(one, y);
    return times(g, times(below, b.add(y, one)));
  }
  Value operator()(math::PowFOp op) {
    Value base = op.getLhs(), exponent = op.getRhs(), one = number(1);
    // Where the power is constant, the 1 keeps an infinity from meeting a 0.
    if (isFirst) {
      Value lower = replaceIfZero(exponent, one, minus(exponent, one));
      return times(g, times(exponent, math::PowFOp::create(b, base, lower)));
    }
    return times(g, times(y, math::LogOp::create(b, replaceIfZero(base, one, base))));
  }
  Value operator()(math::FPowIOp op) {
    if (!isFirst)
      return {};
    Value count = op.getRhs();
    Value zero = arith::ConstantIntOp::create(b, count.getType(), 0);
    Value isZero = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, count, zero);
    Value lower =
        arith::SubIOp::create(b, count, arith::ConstantIntOp::create(b, count.getType(), 1));
    Value factor = b.convert(arith::SIToFPOp::create(b, b.getF64Type(), count), x.getType());
    return times(g, times(factor, math::FPowIOp::create(b, x, select(isZero, zero, lower))));
  }

private:
  Value other() { return operand.getOwner()->getOperand(isFirst ? 1 : 0); }
  Value number(double value) { return b.number(y.getType(), value); }
  Value negate(Value value) { return b.createOrFold<arith::NegFOp>(value); }
  Value minus(Value lhs, Value rhs) { return b.createOrFold<arith::SubFOp>(lhs, rhs); }
  Value times(Value lhs, Value rhs) { return b.createOrFold<arith::MulFOp>(lhs, rhs); }
  Value over(Value lhs, Value rhs) { return b.createOrFold<arith::DivFOp>(lhs, rhs); }
  Value compare(Predicate predicate, Value lhs, Value rhs) {
    return b.createOrFold<arith::CmpFOp>(predicate, lhs, rhs);
  }
  Value select(Value condition, Value then, Value otherwise) {
    return b.createOrFold<arith::SelectOp>(condition, then, otherwise);
  }
  Value replaceIfZero(Value tested, Value then, Value otherwise) {
    return select(compare(Predicate::OEQ, tested, number(0)), then, otherwise);
  }

  /// All of the adjoint, half at a tie, or none if `x` loses to the other operand.
  Value shareUnless(Predicate loses) {
    Value half = times(g, number(0.5));
    Value share = select(compare(Predicate::OEQ, x, other()), half, g);
    Value lost = compare(loses, x, other());
    return select(lost, number(0), share);
  }

  LinearBuilder &b;
  bool isFirst;
  OpOperand &operand;
  Value x, y, g;
};

} // namespace

FailureOr<Value> buildScalarAdjoint(LinearBuilder &b, OpOperand &operand, Value adjoint) {
  if (!adjoint || !isa<FloatType>(adjoint.getType()))
    return failure();
  return llvm::TypeSwitch<Operation *, FailureOr<Value>>(operand.getOwner())
      .Case<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::MulFOp, arith::DivFOp,
            arith::RemFOp, arith::ExtFOp, arith::TruncFOp, arith::SelectOp, arith::MinimumFOp,
            arith::MaximumFOp, math::AbsFOp, math::FloorOp, math::CeilOp, math::RoundEvenOp,
            math::SqrtOp, math::ExpOp, math::LogOp, math::Log1pOp, math::SinOp, math::CosOp,
            math::TanhOp, math::PowFOp, math::FPowIOp>(
          [&](auto op) { return Rules(b, operand, adjoint)(op); })
      .Default([](Operation *) { return failure(); });
}

} // namespace pipec::calculus
