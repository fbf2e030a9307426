// Arithmetic on literals, whose results have no type yet: integers are exact and floats are f64.

#include "Semantics/Arithmetic.h"
#include "Semantics/Conversions.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

namespace pipec::frontend {

using Kind = Object::Kind;

static bool satisfies(Operator comparison, std::partial_ordering order) {
  switch (comparison) {
  case Operator::Equal:
    return std::is_eq(order);
  case Operator::NotEqual:
    return std::is_neq(order);
  case Operator::Less:
    return std::is_lt(order);
  case Operator::LessEqual:
    return std::is_lteq(order);
  case Operator::Greater:
    return std::is_gt(order);
  default:
    return std::is_gteq(order);
  }
}

static std::optional<int64_t> raise(int64_t base, int64_t exponent) {
  if (base >= -1 && base <= 1 && exponent > 2)
    exponent = 2 - exponent % 2;
  std::optional<int64_t> result = 1;
  for (; result && exponent > 0; --exponent)
    result = llvm::checkedMul(*result, base);
  return result;
}

/// Nothing where the operator is not defined on these operands.
static std::optional<Object> foldIntegers(Emitter &e, Operator op, int64_t a, int64_t b) {
  bool divides = op == Operator::FloorDivide || op == Operator::Modulo;
  bool counts = op == Operator::Power || op == Operator::ShiftLeft || op == Operator::ShiftRight;
  if ((divides && b == 0) || (counts && b < 0))
    return std::nullopt;
  std::optional<int64_t> result;
  switch (op) {
  case Operator::Add:
    result = llvm::checkedAdd(a, b);
    break;
  case Operator::Subtract:
    result = llvm::checkedSub(a, b);
    break;
  case Operator::Multiply:
    result = llvm::checkedMul(a, b);
    break;
  case Operator::FloorDivide:
    result = b == -1 ? llvm::checkedMul(a, b) : llvm::divideFloorSigned(a, b);
    break;
  case Operator::Modulo:
    result = b == -1 ? 0 : a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
    break;
  case Operator::Power:
    result = raise(a, b);
    break;
  case Operator::BitAnd:
    result = a & b;
    break;
  case Operator::BitOr:
    result = a | b;
    break;
  case Operator::BitXor:
    result = a ^ b;
    break;
  case Operator::ShiftRight:
    result = a >> std::min<int64_t>(b, 63);
    break;
  case Operator::ShiftLeft:
    if (a == 0 || (b < 64 && (a << b) >> b == a))
      result = a << std::min<int64_t>(b, 63);
    break;
  default:
    return std::nullopt;
  }
  if (!result)
    e.fail(a, " ", spell(op), " ", b, " is out of range for i64");
  return Object::ofInteger(*result);
}

static double floorModulo(double a, double b) {
  double remainder = std::fmod(a, b);
  if (remainder == 0)
    return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/// Gives the bits that f64 values would.
static double floorDivide(double a, double b) {
  if (b == 0)
    return a / b;
  double remainder = std::fmod(a, b);
  double quotient = (a - remainder) / b - (remainder != 0 && (remainder < 0) != (b < 0) ? 1 : 0);
  if (quotient == 0)
    return std::copysign(0.0, a / b);
  double whole = std::floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

static std::optional<Object> foldFloats(Operator op, double a, double b) {
  switch (op) {
  case Operator::Add:
    return Object::ofFloat(a + b);
  case Operator::Subtract:
    return Object::ofFloat(a - b);
  case Operator::Multiply:
    return Object::ofFloat(a * b);
  case Operator::Divide:
    return Object::ofFloat(a / b);
  case Operator::FloorDivide:
    return Object::ofFloat(floorDivide(a, b));
  case Operator::Modulo:
    return Object::ofFloat(floorModulo(a, b));
  case Operator::Power:
    return Object::ofFloat(std::pow(a, b));
  default:
    return std::nullopt;
  }
}

static std::optional<Object> foldTexts(Emitter &e, Operator op, StringRef a, StringRef b) {
  if (isComparison(op))
    return Object::ofBoolean(satisfies(op, a.compare(b) <=> 0));
  if (op != Operator::Add)
    return std::nullopt;
  if (a.size() + b.size() > kMaxTextBytes)
    e.fail("this constant string is longer than ", kMaxTextBytes, " bytes");
  e.work += static_cast<int64_t>((a.size() + b.size()) / 256);
  return Object::ofText(phrase(a, b));
}

/// Lists of one depth pair up, and otherwise the deeper one is taken apart, as broadcasting does.
static std::optional<Object> foldLists(Emitter &e, Operator op, const Object &lhs,
                                       const Object &rhs) {
  bool splitsLeft = lhs.getDepth() >= rhs.getDepth();
  bool splitsRight = rhs.getDepth() >= lhs.getDepth();
  size_t count = (splitsLeft ? lhs : rhs).getItems().size();
  auto canSplit = [&](const Object &list) {
    return list.is(Kind::List) && list.getItems().size() == count &&
           llvm::all_of(list.getItems(),
                        [&](const Object &item) { return item.getDepth() + 1 == list.getDepth(); });
  };
  if (count == 0 || (splitsLeft && !canSplit(lhs)) || (splitsRight && !canSplit(rhs)))
    return std::nullopt;
  std::vector<Object> items;
  for (size_t i = 0; i < count; ++i) {
    std::optional<Object> item = foldLiterals(e, op, splitsLeft ? lhs.getItems()[i] : lhs,
                                              splitsRight ? rhs.getItems()[i] : rhs);
    if (!item)
      return std::nullopt;
    items.push_back(*item);
  }
  return Object::ofMembers(Kind::List, std::move(items));
}

std::optional<Object> foldLiterals(Emitter &e, Operator op, const Object &lhs, const Object &rhs) {
  if (lhs.is(Kind::List) || rhs.is(Kind::List))
    return foldLists(e, op, lhs, rhs);
  if (lhs.is(Kind::Type) && rhs.is(Kind::Type) &&
      (op == Operator::Equal || op == Operator::NotEqual))
    return Object::ofBoolean((lhs.getType() == rhs.getType()) == (op == Operator::Equal));
  if (auto a = getConstantText(lhs), b = getConstantText(rhs); a && b)
    return foldTexts(e, op, *a, *b);
  if (!lhs.isNumberLiteral() || !rhs.isNumberLiteral())
    return std::nullopt;
  bool areIntegers = lhs.is(Kind::Integer) && rhs.is(Kind::Integer);
  if (isComparison(op))
    return Object::ofBoolean(areIntegers ? satisfies(op, lhs.getInteger() <=> rhs.getInteger())
                                         : satisfies(op, lhs.getFloat() <=> rhs.getFloat()));
  return areIntegers ? foldIntegers(e, op, lhs.getInteger(), rhs.getInteger())
                     : foldFloats(op, lhs.getFloat(), rhs.getFloat());
}

} // namespace pipec::frontend
