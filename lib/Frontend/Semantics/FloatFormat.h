// The steps that the elementary functions share.

#ifndef PIPEC_FRONTEND_SEMANTICS_FLOATFORMAT_H
#define PIPEC_FRONTEND_SEMANTICS_FLOATFORMAT_H

#include "Semantics/Emitter.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

namespace pipec::frontend {

/// Builds arithmetic in f32 or f64.
class FloatFormat {
public:
  /// Series are cut where they are good to `precision` bits: by default, all that the type has.
  FloatFormat(Emitter &e, Type type, int precision = 0)
      : e(e), type(type), isWide(type.isF64()), fractionBits(isWide ? 52 : 23),
        bias(isWide ? 1023 : 127), precision(precision > 0 ? precision : fractionBits + 1) {}

  /// A constant.
  Term operator()(double number) const { return e.floatConstant(type, number); }

  Term toBits(Term x) const {
    return e.fold<mlir::arith::BitcastOp>(e.builder.getIntegerType(isWide ? 64 : 32), Value(x));
  }
  Term fromBits(Term bits) const { return e.fold<mlir::arith::BitcastOp>(type, Value(bits)); }
  Term abs(Term x) const { return e.fold<mlir::math::AbsFOp>(Value(x)); }
  Term negate(Term x) const { return e.fold<mlir::arith::NegFOp>(Value(x)); }
  Term negateIf(Term condition, Term x) const { return condition.select(negate(x), x); }
  /// Also true of -0.
  Term hasSign(Term x) const { return toBits(x) < 0; }
  /// NaN is passed on.
  Term clamp(Term x, double limit) const {
    x = (x > (*this)(limit)).select((*this)(limit), x);
    return (x < (*this)(-limit)).select((*this)(-limit), x);
  }
  /// For an integer exponent in the normal range.
  Term getPowerOfTwo(Term exponent) const {
    return fromBits((exponent + bias).apply<mlir::arith::ShLIOp>(fractionBits));
  }

  /// The whole number nearest to a small `x`, as a float and as an integer of the same width.
  std::pair<Term, Term> round(Term x) const {
    // In a sum of this size, the last bit is worth 1.
    Term shifter = (*this)(std::ldexp(1.5, fractionBits));
    Term shifted = x + shifter;
    return {shifted - shifter, toBits(shifted) - toBits(shifter)};
  }

  /// The sum of `coefficient(n) * x^n` from n = 0, where |x| <= `bound`. `weight` bounds the share
  /// that a unit of the sum has in the final result.
  Term sumSeries(Term x, double bound, double weight, function_ref<double(int)> coefficient) const {
    int count = 0;
    for (; std::abs(coefficient(count)) * weight > std::ldexp(0.25, -precision); ++count)
      weight *= bound;
    Term sum = (*this)(coefficient(--count));
    while (count > 0)
      sum = sum * x + (*this)(coefficient(--count));
    return sum;
  }

  Emitter &e;
  Type type;
  bool isWide;
  int fractionBits;
  int bias;
  int precision;
};

inline double getFactorial(int n) { return n < 2 ? 1 : n * getFactorial(n - 1); }

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_FLOATFORMAT_H
