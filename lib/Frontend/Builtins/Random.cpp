// Random functions. How bits become values is released behaviour: see docs/language.md.

#include "Builtins/Builtin.h"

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

static Object randomUniform(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getShape("shape"));
  Type type = getCommonScalarType(e, {call["low"], call["high"]});
  if (!type || !isFloat(type))
    type = e.builder.getF32Type();
  Term low = e.term(call.getAs("low", type));
  Term high = e.term(call.getAs("high", type));
  Value key = e.takeSites(call.getName());
  int precision = static_cast<int>(mlir::cast<FloatType>(type).getFPMantissaWidth());
  return generate(e, extents, [&](ArrayRef<Term> at) -> Object {
    Term bits = drawBits(e, key, linearize(e, at, extents)).apply<arith::ShRUIOp>(64 - precision);
    Term unit = e.term(castTo(e, e.toObject(bits), type)) *
                e.floatConstant(type, std::ldexp(1.0, -precision));
    Term value = unit * (high - low) + low;
    return {value.equals(high).select(low, value), type};
  });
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
      {"epoch", "()", epoch},
      {"is_padding", "()", isPadding},
      // clang-format off
      {"random_normal"}, {"random_beta"}, {"random_permutation"},
      // clang-format on
  };
  return kTable;
}

} // namespace pipec::frontend
