// exp, tanh, log, log1p and powers: a power of two is split off, and a Taylor series does the rest.

#include "Semantics/Elementary.h"
#include "Semantics/FloatFormat.h"
#include "Semantics/Gradients.h"

#include <numbers>

using namespace mlir;

namespace pipec::frontend {

static constexpr double kInfinity = std::numeric_limits<double>::infinity();
static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// `count` times log(2), as an exact product and a small rest.
static std::pair<Term, Term> multiplyByLogOfTwo(const FloatFormat &f, Term count) {
  static constexpr double kNarrow[] = {0x1.62e4p-1, 0x1.7f7d1cf79abcap-20};
  static constexpr double kWide[] = {0x1.62e42fefa2p-1, 0x1.9ef35793c7673p-41};
  const double *parts = f.isWide ? kWide : kNarrow;
  return {count * f(parts[0]), count * f(parts[1])};
}

/// The integer `k` and the float `q` for which exp(`x` + `tail`) is 2^k * (1 + q).
static std::pair<Term, Term> splitExp(const FloatFormat &f, Term x, Term tail) {
  constexpr double kBound = std::numbers::ln2 / 2;
  auto [count, exponent] = f.round(x * f(std::numbers::log2e));
  auto [high, low] = multiplyByLogOfTwo(f, count);
  Term r = (x - high) - (low - tail);
  Term series = f.sumSeries(r, kBound, kBound, [](int n) { return 1 / getFactorial(n + 2); });
  return {exponent, r + r * r * series};
}

static Term exponentiate(const FloatFormat &f, Term x, Term tail) {
  // Beyond this the result is 0 or infinite.
  double limit = f.isWide ? 750 : 105;
  auto [exponent, q] = splitExp(f, f.clamp(x, limit), (f.abs(x) < f(limit)).select(tail, 0));
  // In two steps, each factor is a normal number.
  Term half = exponent.apply<arith::ShRSIOp>(1);
  return (q + 1) * f.getPowerOfTwo(half) * f.getPowerOfTwo(exponent - half);
}

Term buildExp(Emitter &e, Term x) { return exponentiate({e, x.getType()}, x, x.like(0)); }

/// With t = exp(2x) - 1, it is t / (t + 2).
Term buildTanh(Emitter &e, Term x) {
  constexpr double kSaturated = 20;
  FloatFormat f(e, x.getType());
  auto [exponent, q] = splitExp(f, f.clamp(f.abs(x), kSaturated) * 2, f(0));
  Term scale = f.getPowerOfTwo(exponent);
  Term t = scale * q + (scale - 1);
  return f.negateIf(f.hasSign(x), t / (t + 2));
}

/// The floats `k` and `m` for which a positive `x` is 2^k * (1 + m), with 1 + m within a factor of
/// sqrt(2) of 1.
static std::pair<Term, Term> splitLog(const FloatFormat &f, Term x) {
  Term isSubnormal = x < f(std::ldexp(1.0, 1 - f.bias));
  Term bits = f.toBits(isSubnormal.select(x * f(std::ldexp(1.0, f.fractionBits)), x));
  Term exponent =
      (bits - f.toBits(f(std::numbers::sqrt2 / 2))).apply<arith::ShRSIOp>(f.fractionBits);
  Term mantissa = f.fromBits(bits - exponent.apply<arith::ShLIOp>(f.fractionBits));
  if (f.isWide)
    exponent = f.e.fold<arith::TruncIOp>(f.e.builder.getI32Type(), Value(exponent));
  Term count = f.e.fold<arith::SIToFPOp>(f.type, Value(exponent));
  return {isSubnormal.select(count - f.fractionBits, count), mantissa - 1};
}

/// With s = m / (2 + m), log(1 + m) is 2s + 2s^3/3 + 2s^5/5 + ... This bounds s^2.
static constexpr double kLogBound = 0.0295;

/// `regular` where `x` is positive and finite.
static Term withLogLimits(const FloatFormat &f, Term x, Term regular) {
  Term outside = x.equals(0).select(f(-kInfinity), (x < 0).select(f(kNan), x));
  return ((x > 0) & (x < f(kInfinity))).select(regular, outside);
}

/// log(`x`) + `tail`
static Term takeLog(const FloatFormat &f, Term x, Term tail) {
  auto [count, m] = splitLog(f, x);
  auto [high, low] = multiplyByLogOfTwo(f, count);
  Term s = m / (m + 2);
  Term z = s * s;
  Term series = f.sumSeries(z, kLogBound, kLogBound / 2, [](int n) { return 2.0 / (2 * n + 3); });
  // 2s is m - s * m, in which the larger term is exact.
  return withLogLimits(f, x, high + (m - (s * (m - z * series) - (low + tail))));
}

Term buildLog(Emitter &e, Term x) {
  FloatFormat f(e, x.getType());
  return takeLog(f, x, f(-0.0));
}

Term buildLog1p(Emitter &e, Term x) {
  auto [sum, lost] = addExactly(x, x.like(1));
  return x.equals(0).select(x, takeLog({e, x.getType()}, sum, lost / sum));
}

/// The rounded product of two f64s, and what the rounding lost, by Dekker's method.
static std::pair<Term, Term> multiplyExactly(Term a, Term b) {
  auto halve = [](Term x) {
    Term spread = x * ((int64_t{1} << 27) + 1);
    Term high = spread - (spread - x);
    return std::pair{high, x - high};
  };
  auto [aHigh, aLow] = halve(a);
  auto [bHigh, bLow] = halve(b);
  Term product = a * b;
  return {product, aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow};
}

/// The logarithm of an f64 as a sum of two, since a power magnifies its error up to 750 times.
static std::pair<Term, Term> takeLongLog(Emitter &e, Term x) {
  constexpr double kTwoThirds[] = {2.0 / 3, 0x1.5555555555555p-55};
  FloatFormat f(e, x.getType(), /*precision=*/63);
  auto [count, m] = splitLog(f, x);
  auto [divisor, divisorLow] = addExactly(m, f(2));
  Term s = m / divisor;
  auto [back, backLow] = multiplyExactly(s, divisor);
  Term sLow = (m - back - backLow - s * divisorLow) / divisor;

  auto [z, zLow] = multiplyExactly(s, s);
  auto [cube, cubeLow] = multiplyExactly(z, s);
  auto [second, secondLow] = multiplyExactly(cube, f(kTwoThirds[0]));
  Term rest = secondLow + (cubeLow + zLow * s) * f(kTwoThirds[0]) + cube * f(kTwoThirds[1]) +
              sLow * 2 / (f(1) - z) +
              cube * z * f.sumSeries(z, kLogBound, kLogBound * kLogBound / 2, [](int n) {
                return 2.0 / (2 * n + 5);
              });

  auto [high, low] = multiplyByLogOfTwo(f, count);
  auto [partial, partialLow] = addExactly(high, s * 2);
  auto [total, totalLow] = addExactly(partial, second);
  auto [log, logLow] = addExactly(total, partialLow + totalLow + low + rest);
  return {withLogLimits(f, x, log), logLow};
}

/// exp(y * log(x)), for an `x` that is not negative.
static Term raiseMagnitude(Emitter &e, Term x, Term y) {
  if (x.getType().isF64()) {
    auto [log, logLow] = takeLongLog(e, x);
    auto [product, productLow] = multiplyExactly(y, log);
    return exponentiate({e, x.getType()}, product, productLow + y * logLow);
  }
  FloatFormat wide(e, e.builder.getF64Type(), /*precision=*/34);
  Term log = takeLog(wide, e.fold<arith::ExtFOp>(wide.type, Value(x)), wide(-0.0));
  Term power = exponentiate(wide, log * e.fold<arith::ExtFOp>(wide.type, Value(y)), wide(0));
  return e.fold<arith::TruncFOp>(x.getType(), Value(power));
}

Term buildPower(Emitter &e, Term base, Term exponent) {
  if (awaitsGradient(e, {Value(base), Value(exponent)}))
    return e.term(e.create<math::PowFOp>(base, exponent));
  FloatFormat f(e, base.getType());
  // An even number, at which every base but 1 has long overflowed or vanished.
  Term y = f.clamp(exponent, 0x1p70);
  auto isWhole = [&](Term x) { return e.fold<math::FloorOp>(Value(x)).equals(x); };
  Term isOdd = isWhole(y) & !isWhole(y * f(0.5));
  Term power = f.negateIf(isOdd & f.hasSign(base), raiseMagnitude(e, f.abs(base), y));
  power = ((base < 0) & (base > f(-kInfinity)) & !isWhole(y)).select(f(kNan), power);
  return (y.equals(0) | base.equals(1)).select(f(1), power);
}

} // namespace pipec::frontend
