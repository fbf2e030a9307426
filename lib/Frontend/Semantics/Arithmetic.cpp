// The operators on scalars and tensors. Every operand has a defined result or fails its element.

#include "Semantics/Arithmetic.h"

#include "Semantics/Conversions.h"
#include "Semantics/Elementary.h"
#include "Semantics/Gradients.h"
#include "Semantics/Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static void checkOperand(Emitter &e, Operator op, Type scalar, const Object &operand) {
  auto demand = [&](bool holds, StringRef what, StringRef hint = {}) {
    if (!holds)
      e.fail("'", spell(op), "' takes ", what, ", but got ", describe(operand), hint);
  };
  switch (op) {
  case Operator::Add:
    return demand(!isBool(scalar), "numbers or strings");
  case Operator::Divide:
    return demand(isFloat(scalar), "floats",
                  isInteger(scalar) ? "; use '//', or cast with f32(...)" : "");
  case Operator::BitAnd:
  case Operator::BitOr:
  case Operator::BitXor:
  case Operator::Invert:
    return demand(scalar.isInteger(), "integers or bools");
  case Operator::ShiftLeft:
  case Operator::ShiftRight:
    return demand(isInteger(scalar), "integers");
  case Operator::And:
  case Operator::Or:
  case Operator::Not:
    return demand(isBool(scalar), "bools");
  default:
    return demand(isComparison(op) || isNumber(scalar), "numbers");
  }
}

static Term compare(Emitter &e, Operator op, Term a, Term b, Type type) {
  if (isString(type))
    return compare(e, op, e.term(e.create<CompareOp>(a, b)), e.i64(0), e.builder.getI64Type());
  bool isUnsigned = type.isInteger() && !isSigned(type);
  switch (op) {
  case Operator::Equal:
    return a.equals(b);
  case Operator::NotEqual:
    return a.differs(b);
  case Operator::Less:
    return isUnsigned ? a.isBelow(b) : a < b;
  case Operator::LessEqual:
    return isUnsigned ? !b.isBelow(a) : a <= b;
  case Operator::Greater:
    return isUnsigned ? b.isBelow(a) : a > b;
  default:
    return isUnsigned ? !a.isBelow(b) : a >= b;
  }
}

/// The floored quotient and its remainder.
static std::pair<Term, Term> divideIntegers(Emitter &e, Term a, Term b, Type type) {
  // Even a constant zero fails only the elements that reach it.
  llvm::SaveAndRestore deferred(e.isUnreachable, true);
  Term dividend = toI64(e, Object(a, type), "the dividend");
  b = e.require(b, b.differs(0), "integer division by zero: the dividend is {}", {dividend});
  if (!isSigned(type))
    return {a.apply<arith::DivUIOp>(b), a.apply<arith::RemUIOp>(b)};
  // The least integer over -1 would trap.
  Term negates = b.equals(-1);
  Term divisor = negates.select(b.like(1), b);
  Term quotient = a / divisor;
  Term remainder = a % divisor;
  Term overshot = remainder.differs(0) & ((remainder ^ divisor) < 0);
  quotient = overshot.select(quotient - 1, quotient);
  return {negates.select(a.like(0) - a, quotient), overshot.select(remainder + divisor, remainder)};
}

/// The same, with NumPy's results: the remainder is exact, and has the divisor's sign.
static std::pair<Term, Term> divideFloats(Emitter &e, Term a, Term b) {
  Term remainder = a % b;
  Term quotient = (a - remainder) / b;
  Term overshot = remainder.differs(0) & (remainder < 0).differs(b < 0);
  quotient = overshot.select(quotient - 1, quotient);
  // The quotient is whole but for rounding errors. Halfway goes down.
  Term whole = e.fold<math::FloorOp>(Value(quotient));
  quotient = (quotient - whole > e.floatConstant(a.getType(), 0.5)).select(whole + 1, whole);
  Term plain = a / b;
  quotient = quotient.equals(0).select(plain * 0, quotient);
  Term zero = (b < 0).select(e.floatConstant(a.getType(), -0.0), 0);
  remainder = remainder.equals(0).select(zero, overshot.select(remainder + b, remainder));
  return {b.equals(0).select(plain, quotient), remainder};
}

/// A count that is negative or too wide shifts every bit out.
static Term shift(Operator op, Term a, Term count, Type type) {
  int64_t width = type.getIntOrFloatBitWidth();
  Term fits = count.isBelow(width);
  Term safe = fits.select(count, width - 1);
  if (op == Operator::ShiftLeft)
    return fits.select(a.apply<arith::ShLIOp>(safe), 0);
  return isSigned(type) ? a.apply<arith::ShRSIOp>(safe)
                        : fits.select(a.apply<arith::ShRUIOp>(safe), 0);
}

static Term combine(Emitter &e, Operator op, Term a, Term b, Type type) {
  switch (op) {
  case Operator::Add:
    return isString(type) ? e.term(e.create<ConcatOp>(a, b)) : a + b;
  case Operator::Subtract:
    return a - b;
  case Operator::Multiply:
    return a * b;
  case Operator::Divide:
    return a / b;
  case Operator::FloorDivide:
  case Operator::Modulo: {
    auto pick = [&](std::pair<Term, Term> parts) {
      return op == Operator::Modulo ? parts.second : parts.first;
    };
    if (!isFloat(type))
      return pick(divideIntegers(e, a, b, type));
    // In 16 bits, the steps on the way would overflow, and lose whole numbers.
    Type working = getWorkingType(e, type);
    Term dividend = e.term(castTo(e, {a, type}, working));
    Term divisor = e.term(castTo(e, {b, type}, working));
    return e.term(castTo(e, {pick(divideFloats(e, dividend, divisor)), working}, type));
  }
  case Operator::And:
  case Operator::BitAnd:
    return a & b;
  case Operator::Or:
  case Operator::BitOr:
    return a | b;
  case Operator::BitXor:
    return a ^ b;
  case Operator::ShiftLeft:
  case Operator::ShiftRight:
    return shift(op, a, b, type);
  default:
    return compare(e, op, a, b, type);
  }
}

/// Squares and multiplies, from the lowest bit of an i64 exponent that counts as unsigned.
static Term raise(Emitter &e, Term base, Term exponent) {
  if (std::optional<int64_t> constant = exponent.getConstant()) {
    Term result = base.like(1);
    for (auto bits = static_cast<uint64_t>(*constant); bits != 0; bits >>= 1, base = base * base)
      if ((bits & 1) != 0)
        result = base * result;
    return result;
  }
  SmallVector<Value> state{base.like(1), base, exponent};
  auto loop = e.create<scf::WhileOp>(TypeRange(ValueRange(state)), state);
  for (Region &region : loop->getRegions())
    region.emplaceBlock().addArguments(loop.getResultTypes(),
                                       SmallVector<Location>(state.size(), e.getLocation()));
  {
    Inside before(e, *loop.getBeforeBody());
    e.create<scf::ConditionOp>(e.term(loop.getBeforeArguments()[2]).differs(0),
                               loop.getBeforeArguments());
  }
  Inside after(e, *loop.getAfterBody());
  Term result = e.term(loop.getAfterArguments()[0]);
  Term square = e.term(loop.getAfterArguments()[1]);
  Term bits = e.term(loop.getAfterArguments()[2]);
  state = {(bits & 1).differs(0).select(square * result, result), square * square,
           bits.apply<arith::ShRUIOp>(1)};
  e.create<scf::YieldOp>(state);
  return e.term(loop.getResult(0));
}

/// Makes both sides scalars or tensors with one scalar type.
static SmallVector<Object> unifyOperands(Emitter &e, Operator op, const Object &lhs,
                                         const Object &rhs) {
  Type scalar = getCommonScalarType(e, {lhs, rhs});
  if (!scalar || !canHaveScalars(e, lhs, scalar) || !canHaveScalars(e, rhs, scalar)) {
    bool areNumbers =
        scalar && isNumber(getCommonScalarType(e, lhs)) && isNumber(getCommonScalarType(e, rhs));
    e.fail("cannot apply '", spell(op), "' to ", describe(lhs), " and ", describe(rhs),
           areNumbers ? "; cast one side, as in f32(x)" : "");
  }
  SmallVector<Object> operands = unify(e, {lhs, rhs}, "each item of the list");
  checkOperand(e, op, scalar, operands[0]);
  return operands;
}

/// As in NumPy, the literal exponent 0.5 is a square root.
static Object applyFloatPower(Emitter &e, ArrayRef<Object> operands, bool isSquareRoot) {
  Type scalar = operands.front().getScalarType();
  Type working = getWorkingType(e, scalar);
  return elementwise(e, operands, [&](ArrayRef<Object> x) -> Object {
    if (isSquareRoot)
      return {e.fold<math::SqrtOp>(x[0].getValue()), scalar};
    Term base = e.term(castTo(e, x[0], working));
    return castTo(e, {buildPower(e, base, e.term(castTo(e, x[1], working))), working}, scalar);
  });
}

/// An exponent that is an integer of any type, or a whole float literal, only multiplies.
static Object applyPower(Emitter &e, const Object &lhs, Object exponent) {
  Type scalar = getCommonScalarType(e, lhs);
  if (lhs.isStatic() && !isFloat(scalar) && !exponent.isStatic())
    scalar = getCommonScalarType(e, exponent);
  checkOperand(e, Operator::Power, scalar, lhs);
  if (exponent.is(Kind::Float) && isFloat(scalar) && std::abs(exponent.getFloat()) < 0x1p53 &&
      std::trunc(exponent.getFloat()) == exponent.getFloat())
    exponent = Object::ofInteger(static_cast<int64_t>(exponent.getFloat()));
  if (isFloat(getCommonScalarType(e, exponent)))
    return applyFloatPower(e, unifyOperands(e, Operator::Power, lhs, exponent),
                           exponent.is(Kind::Float) && exponent.getFloat() == 0.5);
  exponent = materialize(e, exponent, "the exponent");
  checkOperand(e, Operator::Power, exponent.getScalarType(), exponent);

  Object base = coerceScalars(e, lhs, scalar, "the base");
  return elementwise(e, {base, exponent}, [&](ArrayRef<Object> x) -> Object {
    Term count = toI64(e, x[1], "the exponent");
    if (!isFloat(scalar))
      return {raise(e, e.term(x[0]),
                    e.require(count, count >= 0,
                              "an integer has no negative powers, but the exponent is {}", count)),
              scalar};
    if (awaitsGradient(e, Value(count)))
      return {e.create<math::FPowIOp>(x[0].getValue(), count), scalar};
    Term inverts = count < 0;
    Term power = raise(e, e.term(x[0]), inverts.select(count.like(0) - count, count));
    return {inverts.select(power.like(1) / power, power), scalar};
  });
}

Object applyBinary(Emitter &e, Operator op, const Object &lhs, const Object &rhs) {
  if (std::optional<Object> folded = foldLiterals(e, op, lhs, rhs))
    return *folded;
  Type scalar = getCommonScalarType(e, {lhs, rhs});
  if (scalar && op == Operator::Power)
    return applyPower(e, lhs, rhs);
  SmallVector<Object> operands = unifyOperands(e, op, lhs, rhs);
  Type result = isComparison(op) ? e.builder.getI1Type() : scalar;
  return elementwise(e, operands, [&](ArrayRef<Object> x) {
    return Object(combine(e, op, e.term(x[0]), e.term(x[1]), scalar), result);
  });
}

Object applyUnary(Emitter &e, Operator op, const Object &operand) {
  if (operand.is(Kind::List) && operand.isStatic())
    return operand.mapItems([&](const Object &item) { return applyUnary(e, op, item); });
  if (op == Operator::Negate && operand.isNumberLiteral())
    return applyBinary(e, Operator::Multiply, Object::ofInteger(-1), operand);
  if (op == Operator::Invert && operand.is(Kind::Integer))
    return Object::ofInteger(~operand.getInteger());
  if (op == Operator::Not && operand.is(Kind::Boolean))
    return Object::ofBoolean(operand.getInteger() == 0);

  Object value = unify(e, operand, phrase("the operand of '", spell(op), "'")).front();
  Type scalar = value.getScalarType();
  checkOperand(e, op, scalar, value);
  return elementwise(e, value, [&](ArrayRef<Object> scalars) -> Object {
    Term x = e.term(scalars[0]);
    if (op != Operator::Negate)
      return {x ^ -1, scalar};
    return {isFloat(scalar) ? e.fold<arith::NegFOp>(Value(x)) : x.like(0) - x, scalar};
  });
}

} // namespace pipec::frontend
