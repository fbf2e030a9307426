// Calls of `grad(f)`: the function is evaluated into the region of an op.

#include "Semantics/Gradients.h"

#include "Semantics/Conversions.h"
#include "Semantics/Evaluator.h"
#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace pipec::frontend {

using llvm::SaveAndRestore;
using Kind = Object::Kind;

bool awaitsGradient(Emitter &e, ValueRange operands) {
  return e.isDifferentiated &&
         !llvm::all_of(operands, [](Value value) { return matchPattern(value, m_Constant()); });
}

Object guardFromGradient(Emitter &e, StringRef function, const Object &result) {
  static constexpr StringRef kDifferentiable[] = {
      "abs",   "sqrt",   "floor", "ceil",      "round", "minimum", "maximum", "clip",
      "where", "exp",    "log",   "log1p",     "sin",   "cos",     "tanh",    "sum",
      "mean",  "matmul", "fill",  "transpose", "stack", "concat",  "require"};
  if (!e.isDifferentiated || llvm::is_contained(kDifferentiable, function))
    return result;
  if (result.hasMembers())
    return result.mapItems(
        [&](const Object &item) { return guardFromGradient(e, function, item); });
  if (!result.is(Kind::Value) || !isFloat(result.getScalarType()) ||
      !awaitsGradient(e, result.getValue()))
    return result;
  Value value = result.getValue();
  return {e.create<calculus::OpaqueOp>(value.getType(), function, value), result.getScalarType()};
}

/// Floats, or a tuple or a record of them. Literals become f32.
static Object toFloats(Emitter &e, const Object &object, StringRef what) {
  if (object.is(Kind::Tuple) || object.is(Kind::Record))
    return object.mapItems([&](const Object &item) { return toFloats(e, item, what); });
  Type scalar = getCommonScalarType(e, object);
  if (scalar && object.isStatic() && isNumber(scalar))
    return castTo(e, object, e.builder.getF32Type());
  if (!scalar || !isFloat(scalar))
    e.fail(what, " must hold floats, but is ", describe(object));
  return materialize(e, object, what);
}

Object Evaluator::callGradient(Callee callee, ArrayRef<Argument> arguments) {
  constexpr StringRef kPoint = "the first argument of a gradient";
  --callee.gradients;
  if (arguments.empty() || !arguments.front().name.empty())
    e.fail("a gradient is taken with respect to its first argument, which must be positional");

  SmallVector<Argument> passed(arguments);
  Object point = passed.front().value;
  {
    SaveAndRestore at(e.position, passed.front().position);
    ArrayRef<ast::Parameter> parameters = getParameters(callee);
    if (point.isStatic() && !parameters.empty() && parameters.front().type)
      point = coerce(e, point, evaluateType(parameters.front().type, "the type of a parameter"),
                     kPoint);
    point = toFloats(e, point, kPoint);
  }
  Type type = getTypeOf(e, point);
  SmallVector<Value> fields;
  point.flatten(fields);
  if (fields.empty())
    e.fail(kPoint, " must hold floats, but is ", describe(point));

  auto body = std::make_unique<Block>();
  {
    Inside inside(e, *body);
    SaveAndRestore differentiated(e.isDifferentiated, true);
    passed.front().value = addPlaceholder(e, *body, type);
    Object output = call(Object::ofFunction(callee), passed);
    Type scalar = getCommonScalarType(e, output);
    if (!scalar || !(isFloat(scalar) || (output.isStatic() && isNumber(scalar))))
      e.fail("the function of 'grad' must give a float or a tensor of floats, but gives ",
             describe(output));
    e.create<calculus::YieldOp>(toFloats(e, output, "the result").getValue());
  }

  // The adjoint of a tensor is a generic, whatever made the tensor.
  body->walk([&](Operation *op) {
    e.generics += llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ? 1 : 0;
  });
  e.generics += llvm::count_if(body->getArgumentTypes(), llvm::IsaPred<TensorType>);
  auto grad = e.create<calculus::GradOp>(TypeRange(ValueRange(fields)), fields);
  grad.getRegion().push_back(body.release());
  ValueRange gradients = grad.getResults();
  return Object::unflatten(type, gradients);
}

} // namespace pipec::frontend
