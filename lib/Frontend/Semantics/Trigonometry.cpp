// sin and cos: whole quarter turns are taken off the angle, and a Taylor series does the rest.

#include "Semantics/Conversions.h"
#include "Semantics/Elementary.h"
#include "Semantics/FloatFormat.h"
#include "Semantics/Tensors.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numbers>

using namespace mlir;

namespace pipec::frontend {

static constexpr double kQuarterTurn = std::numbers::pi / 2;

namespace {
struct Angle {
  Term quarters; ///< An integer, of which two bits count.
  Term rest;     ///< At most pi/4 either way.
};
} // namespace

static Term takeSine(const FloatFormat &f, Angle angle) {
  constexpr double kBound = kQuarterTurn * kQuarterTurn / 4;
  Term z = angle.rest * angle.rest;
  auto sumFrom = [&](int power) {
    return z * f.sumSeries(z, kBound, 1, [&](int n) {
      return (n % 2 == 0 ? -1 : 1) / getFactorial(2 * n + power);
    });
  };
  Term sine = angle.rest + angle.rest * sumFrom(3);
  Term cosine = sumFrom(2) + 1;
  return f.negateIf((angle.quarters & 2).differs(0),
                    (angle.quarters & 1).differs(0).select(cosine, sine));
}

/// Below this, the product of the number of quarters and a piece of pi/2 is exact.
static constexpr double kLargeAngle = 0x1p20;

/// Cody and Waite's method, for an f64.
static Angle reduceSmall(const FloatFormat &f, Term x) {
  static constexpr double kPieces[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                       0x1.b839a252049c1p-104};
  auto [count, quarters] = f.round(x * f(1 / kQuarterTurn));
  auto [high, low] = addExactly(x - count * f(kPieces[0]), count * f(-kPieces[1]));
  return {quarters, (high - count * f(kPieces[2])) + (low - count * f(kPieces[3]))};
}

/// The 192 bits of 2/pi from `offset` on, where the first bit after the point has the offset 64.
static Terms readTwoOverPi(Emitter &e, Term offset) {
  static constexpr uint64_t kWords[] = {
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
      0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
      0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
      0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  Type i64 = e.builder.getI64Type();
  auto words =
      DenseElementsAttr::get(RankedTensorType::get(std::size(kWords), i64), ArrayRef(kWords));
  Object table(e.create<arith::ConstantOp>(words), i64);
  Term first = offset.apply<arith::ShRUIOp>(6);
  Term shift = offset & 63;
  auto read = [&](int64_t word) { return e.term(extract(e, table, e.toIndex(first + word))); };
  Terms window;
  for (int64_t word = 0; word < 3; ++word) {
    Term next = read(word + 1).apply<arith::ShRUIOp>(1).apply<arith::ShRUIOp>(shift ^ 63);
    window.push_back(read(word).apply<arith::ShLIOp>(shift) | next);
  }
  return window;
}

/// Payne and Hanek's method, for a positive f64: multiplies by only those bits of 2/pi that can
/// change the product modulo 4.
static Angle reduceLarge(const FloatFormat &f, Term x) {
  Emitter &e = f.e;
  Term bits = f.toBits(x);
  int64_t leadingBit = int64_t{1} << f.fractionBits;
  Term mantissa = (bits & (leadingBit - 1)) | leadingBit;
  Term exponent = bits.apply<arith::ShRUIOp>(f.fractionBits) - (f.bias + f.fractionBits);
  Terms window = readTwoOverPi(e, exponent + 62);

  // The product has two bits before the point, and 126 after it.
  auto multiplyHigh = [&](Term word) {
    return e.term(e.create<arith::MulUIExtendedOp>(mantissa, word).getHigh());
  };
  Term middle = mantissa * window[1];
  Term low = middle + multiplyHigh(window[2]);
  Term high = mantissa * window[0] + multiplyHigh(window[1]);
  high = low.isBelow(middle).select(high + 1, high);

  // Read as signed, the fraction is the distance to the nearest quarter.
  Term fraction = high.apply<arith::ShLIOp>(2) | low.apply<arith::ShRUIOp>(62);
  auto scale = [&](Term part, double unit) {
    return e.fold<arith::SIToFPOp>(f.type, Value(part)) * f(unit);
  };
  constexpr int64_t kHalfWord = 0xffffffff;
  auto [sum, lost] = addExactly(scale(fraction.apply<arith::ShRSIOp>(32), 0x1p-32),
                                scale(fraction & kHalfWord, 0x1p-64));
  Term upper = scale(low.apply<arith::ShLIOp>(2).apply<arith::ShRUIOp>(32), 0x1p-96);
  Term rest = (sum + (lost + upper)) + scale(low & (kHalfWord >> 2), 0x1p-126);
  return {(high + (int64_t{1} << 61)).apply<arith::ShRUIOp>(62), rest * f(kQuarterTurn)};
}

/// sin(|x| + `quarters` * pi/2). Only an angle that is large takes a branch.
static Term takeShiftedSine(const FloatFormat &f, Term x, int64_t quarters) {
  Emitter &e = f.e;
  FloatFormat wide(e, e.builder.getF64Type());
  Term magnitude = e.term(castTo(e, {f.abs(x), f.type}, wide.type));
  Term isLarge =
      (magnitude >= wide(kLargeAngle)) & (magnitude <= wide(std::numeric_limits<double>::max()));
  Angle angle = reduceSmall(wide, magnitude);
  if (isLarge.getConstant() != 0) {
    SmallVector<Type> types{angle.quarters.getType(), wide.type};
    auto branch = e.create<scf::IfOp>(types, isLarge, /*addThenBlock=*/true, /*addElseBlock=*/true);
    for (Block *block : {branch.thenBlock(), branch.elseBlock()}) {
      Inside inside(e, *block);
      Angle own = block == branch.thenBlock() ? reduceLarge(wide, magnitude) : angle;
      e.create<scf::YieldOp>(SmallVector<Value>{own.quarters, own.rest});
    }
    angle = {e.term(branch.getResult(0)), e.term(branch.getResult(1))};
  }
  return takeSine(f,
                  {angle.quarters + quarters, e.term(castTo(e, {angle.rest, wide.type}, f.type))});
}

Term buildSin(Emitter &e, Term x) {
  FloatFormat f(e, x.getType());
  return f.negateIf(f.hasSign(x), takeShiftedSine(f, x, 0));
}

Term buildCos(Emitter &e, Term x) { return takeShiftedSine({e, x.getType()}, x, 1); }

Term buildCosOfTurns(Emitter &e, Term turns) {
  FloatFormat f(e, turns.getType());
  Term exact = turns * 4;
  auto [count, quarters] = f.round(exact);
  return takeSine(f, {quarters + 1, (exact - count) * f(kQuarterTurn)});
}

} // namespace pipec::frontend
