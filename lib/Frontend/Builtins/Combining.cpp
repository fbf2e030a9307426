// The operators with several inputs.

#include "Builtins/Stages.h"
#include "Semantics/Evaluator.h"

#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static Object zip(Emitter &e, const Call &call) {
  SmallVector<Value> inputs;
  for (const Argument &argument : call.getArguments()) {
    if (!argument.name.empty() || !argument.value.is(Kind::Dataset))
      fail(argument.position,
           "each argument of 'zip' must be a dataset without a name, but this is ",
           describe(argument.value));
    inputs.push_back(argument.value.getValue());
  }
  if (inputs.empty())
    e.fail("'zip' needs at least one dataset");
  return stage<ZipOp>(e, call, ValueRange(inputs));
}

/// Gives the datasets one type of element, through a map where that is not theirs.
static Type unifyElements(Emitter &e, const Call &call, MutableArrayRef<Value> inputs) {
  Type element = getElement(inputs.front());
  for (Value input : inputs) {
    Block scratch;
    Type joined = joinTypes(e, addPlaceholder(e, scratch, element),
                            addPlaceholder(e, scratch, getElement(input)));
    if (!joined)
      e.fail("the inputs of '", call.getName(), "' must have one type of element, but have ",
             pipec::spell(element), " and ", pipec::spell(getElement(input)));
    element = joined;
  }
  for (Value &input : inputs)
    if (getElement(input) != element)
      input = buildMap(e, input, [&](const Object &own) {
                return coerce(e, own, element, "the element");
              }).getValue();
  return element;
}

static Object concatenate(Emitter &e, const Call &call) {
  if (!call["other"].is(Kind::Dataset))
    call.reject("other", "a dataset");
  SmallVector<Value> inputs{getInput(call), call["other"].getValue()};
  Type element = unifyElements(e, call, inputs);
  Length first = getLength(inputs[0]);
  Length second = getLength(inputs[1]);
  Length length = first && second ? llvm::checkedAdd(*first, *second) : std::nullopt;
  return stage<ConcatenateOp>(e, call, DatasetType::get(element, length), ValueRange(inputs));
}

static Value getWeights(Emitter &e, const Call &call, Length inputs) {
  Object weights = getNumbers(e, call, "weights", e.builder.getF64Type(), 1);
  int64_t count = weights.getShape().front();
  if (inputs && ShapedType::isStatic(count) && count != *inputs)
    call.reject("weights", phrase("a list of ", countOf(*inputs, "item"), ", one for each input"));
  SmallVector<double> constants = getConstantNumbers(weights);
  for (double weight : constants)
    if (!std::isfinite(weight) || weight < 0)
      call.reject("weights", "finite and not negative",
                  phrase("a list with ", llvm::format("%g", weight)));
  if (!constants.empty() && *llvm::max_element(constants) == 0)
    call.reject("weights", "above 0 for some input", "0 for all");
  return castShape(e, weights, ShapedType::kDynamic).getValue();
}

/// In both forms, the site of the mix follows those of its inputs.
static Object mix(Emitter &e, const Call &call) {
  if (call.has("f")) {
    Value input = buildSlices(e, call, "inputs").getValue();
    Value weights = getWeights(e, call, getLength(input));
    auto op = e.create<MixEachOp>(input.getType(), input, weights, uint64_t{0});
    Object mixed = buildNested(e, call, op);
    op.setSite(e.draws.nextSite++);
    return mixed;
  }

  const Object &list = call["inputs"];
  StringRef wanted = "a list of datasets, unless a function makes a dataset of each item";
  if ((!list.is(Kind::List) && !list.is(Kind::Tuple)) || list.getItems().empty())
    call.reject("inputs", wanted);
  SmallVector<Value> inputs;
  for (const Object &item : list.getItems()) {
    if (!item.is(Kind::Dataset))
      call.reject("inputs", wanted, "a list with " + describe(item));
    inputs.push_back(item.getValue());
  }
  Type element = unifyElements(e, call, inputs);
  Value weights = getWeights(e, call, inputs.size());
  return stage<MixOp>(e, call, DatasetType::get(element), ValueRange(inputs), weights,
                      static_cast<uint64_t>(e.draws.nextSite++));
}

ArrayRef<Builtin> getCombiningFunctions() {
  static constexpr Builtin kTable[] = {
      {"zip", kVariadic, zip},
      {"mix", "(inputs, weights, f = ?)", mix},
  };
  return kTable;
}

ArrayRef<Builtin> getCombiningMethods() {
  static constexpr Builtin kTable[] = {{"concatenate", "(input, other)", concatenate}};
  return kTable;
}

} // namespace pipec::frontend
