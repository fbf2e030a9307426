// Random functions. How bits become values is released behaviour: see docs/language.md.

#include "Builtins/Builtin.h"
#include "Semantics/Elementary.h"
#include "Semantics/Iteration.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <cmath>

using namespace mlir;

namespace pipec::frontend {

Term drawBits(Emitter &e, Value key, Term counter) {
  return e.term(e.create<DrawOp>(key, e.toI64(counter)).getLow());
}

Term drawBelow(Emitter &e, Value key, Term counter, Term count) {
  Term bits = drawBits(e, key, counter);
  return e.term(e.create<arith::MulUIExtendedOp>(bits, e.toI64(count)).getHigh());
}

/// Two arguments in the float type that either has, else in f32.
static std::pair<Term, Term> getFloatPair(Emitter &e, const Call &call, StringRef first,
                                          StringRef second) {
  Type type = getCommonScalarType(e, {call[first], call[second]});
  if (!type || !isFloat(type))
    type = e.builder.getF32Type();
  return {e.term(call.getAs(first, type)), e.term(call.getAs(second, type))};
}

/// A float in [0, 1), from as many of the top bits as it can hold.
static Term toUnit(Emitter &e, Term bits, Type type) {
  int precision = static_cast<int>(mlir::cast<FloatType>(type).getFPMantissaWidth());
  Term top = bits.apply<arith::ShRUIOp>(64 - precision);
  Term whole = e.term(castTo(e, e.toObject(top), type));
  return whole * e.floatConstant(type, std::ldexp(1.0, -precision));
}

/// The logarithm of a float in (0, 1], which has 63 bits so that the tail is long.
static Term toLogOfUnit(Emitter &e, Value bits, Type type) {
  Term whole = e.term(castTo(e, e.toObject(e.term(bits).apply<arith::ShRUIOp>(1) | 1), type));
  return buildLog(e, whole * e.floatConstant(type, 0x1p-63));
}

static Object randomUniform(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getShape("shape"));
  auto [low, high] = getFloatPair(e, call, "low", "high");
  Type type = low.getType();
  Value key = e.takeSites(call.getName());
  return generate(e, extents, [&](ArrayRef<Term> at) -> Object {
    Term unit = toUnit(e, drawBits(e, key, linearize(e, at, extents)), type);
    Term value = unit * (high - low) + low;
    return {value.equals(high).select(low, value), type};
  });
}

/// A standard normal f32 or f64 from one draw, by Box and Muller's method.
static Term drawNormal(Emitter &e, Value key, Term counter, Type type) {
  auto draw = e.create<DrawOp>(key, e.toI64(counter));
  Term radius = e.fold<math::SqrtOp>(Value(toLogOfUnit(e, draw.getLow(), type) * -2));
  return radius * buildCosOfTurns(e, toUnit(e, e.term(draw.getHigh()), type));
}

static Object randomNormal(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getShape("shape"));
  auto [mean, deviation] = getFloatPair(e, call, "mean", "std");
  Type type = mean.getType();
  Type working = getWorkingType(e, type);
  Value key = e.takeSites(call.getName());
  return generate(e, extents, [&](ArrayRef<Term> at) -> Object {
    Term normal = drawNormal(e, key, linearize(e, at, extents), working);
    return {e.term(castTo(e, {normal, working}, type)) * deviation + mean, type};
  });
}

/// The logarithm of a gamma variate, by Marsaglia and Tsang's method. The variate itself would
/// vanish for a small `shape`. Each attempt takes two draws, from `first` on in steps of 4.
static Term drawLogGamma(Emitter &e, Value key, int64_t first, Term shape) {
  Type f64 = shape.getType();
  Term isSmall = shape < 1;
  Term d = isSmall.select(shape + 1, shape) - e.floatConstant(f64, 1.0 / 3);
  Term c = d.like(1) / e.fold<math::SqrtOp>(Value(d * 9));

  Type i64 = e.builder.getI64Type();
  SmallVector<Type> results{i64, f64, i64};
  auto loop = e.create<scf::WhileOp>(results, Value(e.i64(first)));
  {
    Block &attempt = loop.getBefore().emplaceBlock();
    Inside inside(e, attempt);
    Term counter = e.term(attempt.addArgument(i64, e.getLocation()));
    Term x = drawNormal(e, key, counter, f64);
    Term root = c * x + 1;
    Term v = root * root * root;
    Term logOfV = buildLog(e, v);
    auto draw = e.create<DrawOp>(key, counter + 1);
    Term bound = x * x / 2 + d * (v.like(1) - v + logOfV);
    Term isAccepted = (v > 0) & (toLogOfUnit(e, draw.getLow(), f64) < bound);
    e.create<scf::ConditionOp>(!isAccepted,
                               SmallVector<Value>{counter + 4, logOfV, draw.getHigh()});
  }
  {
    Block &retry = loop.getAfter().emplaceBlock();
    retry.addArguments(results, SmallVector<Location>(results.size(), e.getLocation()));
    Inside inside(e, retry);
    e.create<scf::YieldOp>(retry.getArgument(0));
  }
  Term logOfGamma = buildLog(e, d) + e.term(loop.getResult(1));
  // The floor keeps the quotient finite.
  Term shrink = toLogOfUnit(e, loop.getResult(2), f64) / shape.max(e.floatConstant(f64, 1e-300));
  return isSmall.select(logOfGamma + shrink, logOfGamma);
}

static Object randomBeta(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getShape("shape"));
  auto [a, b] = getFloatPair(e, call, "a", "b");
  Type type = a.getType();
  Type f64 = e.builder.getF64Type();
  auto check = [&](Term given, StringRef name) {
    Term wide = e.term(castTo(e, {given, type}, f64));
    return e.require(wide, (wide > 0) & (wide - wide).equals(0),
                     phrase("'", name, "' of 'random_beta' must be positive and finite"));
  };
  Terms shapes{check(a, "a"), check(b, "b")};
  Value site = e.takeSites(call.getName());
  return generate(e, extents, [&](ArrayRef<Term> at) {
    Value key = e.create<IterationOp>(site, e.toI64(linearize(e, at, extents)));
    Term logOfX = drawLogGamma(e, key, 0, shapes[0]);
    Term logOfY = drawLogGamma(e, key, 2, shapes[1]);
    Term ratio = buildExp(e, logOfY - logOfX);
    return castTo(e, {ratio.like(1) / (ratio + 1), f64}, type);
  });
}

/// Fisher and Yates's shuffle, from the front.
static Object randomPermutation(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getIndex("n"));
  Value key = e.takeSites(call.getName());
  Object ordered = generate(e, extents, [&](ArrayRef<Term> at) { return e.toObject(at[0]); });
  Type i64 = ordered.getScalarType();
  Terms last = iterate(e, extents, e.term(ordered), [&](ArrayRef<Term> at, ArrayRef<Term> state) {
    Object order(state[0], i64);
    Term other = e.toIndex(drawBelow(e, key, at[0], at[0] + 1));
    order = insertBox(e, order, {{at[0]}, {}}, extract(e, order, other));
    return Terms{e.term(insertBox(e, order, {{other}, {}}, e.toObject(at[0])))};
  });
  return {last.front(), i64};
}

static Object randomInt(Emitter &e, const Call &call) {
  Term low = call.getI64("low");
  Term high = call.getI64("high");
  Type type = call.getUnified({"low", "high"}).front().getType();
  Terms extents = checkExtents(e, call.getShape("shape"));
  Term count = e.require(high - low, low < high, "'random_int' needs low < high, but got {} and {}",
                         {low, high});
  Value key = e.takeSites(call.getName());
  return generate(e, extents, [&](ArrayRef<Term> at) {
    return castTo(e, e.toObject(drawBelow(e, key, linearize(e, at, extents), count) + low), type);
  });
}

static Object epoch(Emitter &e, const Call &call) {
  return e.toObject(e.term(e.create<EpochOp>(e.getKey(call.getName()))));
}

static Object isPadding(Emitter &e, const Call &call) {
  return {e.create<IsPaddingOp>(e.getKey(call.getName())), e.builder.getI1Type()};
}

ArrayRef<Builtin> getRandomFunctions() {
  static constexpr Builtin kTable[] = {
      {"random_uniform", "(shape = [], low = 0.0, high = 1.0)", randomUniform},
      {"random_int", "(low, high, shape = [])", randomInt},
      {"random_normal", "(shape = [], mean = 0.0, std = 1.0)", randomNormal},
      {"random_beta", "(a, b, shape = [])", randomBeta},
      {"random_permutation", "(n)", randomPermutation},
      {"epoch", "()", epoch},
      {"is_padding", "()", isPadding},
  };
  return kTable;
}

} // namespace pipec::frontend
