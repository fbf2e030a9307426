// Functions of scalars, which apply to each scalar of a tensor.

#include "Builtins/Builtin.h"
#include "Builtins/Matmul.h"
#include "Semantics/Elementary.h"
#include "Semantics/Gradients.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace pipec::frontend {

using ScalarFunction = function_ref<Term(ArrayRef<Term> x, Type type)>;

/// Applies `function` to arguments that are numbers of one type, which is the result's too.
static Object mapNumbers(Emitter &e, const Call &call, ArrayRef<StringRef> parameters,
                         ScalarFunction function) {
  SmallVector<Object> operands = call.getUnified(parameters);
  Type type = operands.front().getScalarType();
  if (!isNumber(type))
    call.reject(parameters.front(), "a number or a tensor of numbers");
  return elementwise(e, operands, [&](ArrayRef<Object> scalars) -> Object {
    return {
        function(llvm::map_to_vector(scalars, [&](const Object &x) { return e.term(x); }), type),
        type};
  });
}

static Object getFloats(Emitter &e, const Call &call) {
  Type type = getCommonScalarType(e, call["x"]);
  if (type && call["x"].isStatic() && isNumber(type))
    return castTo(e, call["x"], e.builder.getF32Type());
  if (!type || !isFloat(type))
    call.reject("x", "a float or a tensor of floats");
  return call.getArray("x");
}

Term lesser(Term a, Term b, Type type) {
  return type.isUnsignedInteger() || isBool(type) ? a.apply<arith::MinUIOp>(b) : a.min(b);
}

Term greater(Term a, Term b, Type type) {
  return type.isUnsignedInteger() || isBool(type) ? a.apply<arith::MaxUIOp>(b) : a.max(b);
}

static Object absolute(Emitter &e, const Call &call) {
  return mapNumbers(e, call, {"x"}, [&](ArrayRef<Term> x, Type type) {
    if (isFloat(type))
      return e.fold<math::AbsFOp>(Value(x[0]));
    return isSigned(type) ? e.fold<math::AbsIOp>(Value(x[0])) : x[0];
  });
}

static Object squareRoot(Emitter &e, const Call &call) {
  return elementwise(e, getFloats(e, call), [&](ArrayRef<Object> x) -> Object {
    return {e.fold<math::SqrtOp>(x[0].getValue()), x[0].getType()};
  });
}

template <typename Op, Term (*Build)(Emitter &, Term)>
static Object elementary(Emitter &e, const Call &call) {
  return elementwise(e, getFloats(e, call), [&](ArrayRef<Object> x) {
    Type working = getWorkingType(e, x[0].getType());
    Value argument = castTo(e, x[0], working).getValue();
    Term result =
        awaitsGradient(e, argument) ? e.term(e.create<Op>(argument)) : Build(e, e.term(argument));
    return castTo(e, {result, working}, x[0].getType());
  });
}

template <typename Op>
static Object roundWith(Emitter &e, const Call &call) {
  return mapNumbers(e, call, {"x"}, [&](ArrayRef<Term> x, Type type) {
    return isFloat(type) ? e.fold<Op>(Value(x[0])) : x[0];
  });
}

static Object minimum(Emitter &e, const Call &call) {
  return mapNumbers(e, call, {"a", "b"},
                    [](ArrayRef<Term> x, Type type) { return lesser(x[0], x[1], type); });
}

static Object maximum(Emitter &e, const Call &call) {
  return mapNumbers(e, call, {"a", "b"},
                    [](ArrayRef<Term> x, Type type) { return greater(x[0], x[1], type); });
}

static Object clip(Emitter &e, const Call &call) {
  return mapNumbers(e, call, {"x", "low", "high"}, [](ArrayRef<Term> x, Type type) {
    return lesser(greater(x[0], x[1], type), x[2], type);
  });
}

static Object where(Emitter &e, const Call &call) {
  Object condition = call.getArray("condition");
  if (!isBool(condition.getScalarType()))
    call.reject("condition", "a bool or a tensor of bools");
  SmallVector<Object> sides = call.getUnified({"a", "b"});
  return elementwise(e, {condition, sides[0], sides[1]}, [&](ArrayRef<Object> x) -> Object {
    return {e.term(x[0]).select(e.term(x[1]), e.term(x[2])), x[1].getType()};
  });
}

static Object isNan(Emitter &e, const Call &call) {
  return elementwise(e, getFloats(e, call), [&](ArrayRef<Object> x) -> Object {
    return {e.term(x[0]).differs(e.term(x[0])), e.builder.getI1Type()};
  });
}

static Object gradient(Emitter &, const Call &call) {
  if (!call["f"].is(Object::Kind::Function))
    call.reject("f", "a function, such as x => x * x");
  Callee callee = call["f"].getCallee();
  ++callee.gradients;
  return Object::ofFunction(callee);
}

ArrayRef<Builtin> getMathFunctions() {
  static constexpr Builtin kTable[] = {
      {"abs", "(x)", absolute},
      {"sqrt", "(x)", squareRoot},
      {"floor", "(x)", roundWith<math::FloorOp>},
      {"ceil", "(x)", roundWith<math::CeilOp>},
      {"round", "(x)", roundWith<math::RoundEvenOp>},
      {"minimum", "(a, b)", minimum},
      {"maximum", "(a, b)", maximum},
      {"clip", "(x, low, high)", clip},
      {"where", "(condition, a, b)", where},
      {"is_nan", "(x)", isNan},
      {"exp", "(x)", elementary<math::ExpOp, buildExp>},
      {"log", "(x)", elementary<math::LogOp, buildLog>},
      {"log1p", "(x)", elementary<math::Log1pOp, buildLog1p>},
      {"sin", "(x)", elementary<math::SinOp, buildSin>},
      {"cos", "(x)", elementary<math::CosOp, buildCos>},
      {"tanh", "(x)", elementary<math::TanhOp, buildTanh>},
      {"matmul", "(a, b)", matmul},
      {"grad", "(f)", gradient},
  };
  return kTable;
}

} // namespace pipec::frontend
