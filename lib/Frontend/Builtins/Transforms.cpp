// The methods that apply a function to each element.

#include "Builtins/Stages.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static Object materializeOutput(Emitter &e, const Object &output) {
  Object result = materialize(e, output, "the result of the function");
  if (!result.contains([](const Object &part) { return part.is(Kind::Value); }))
    e.fail("the function gives no value; a block's value is its last expression");
  return result;
}

Object buildMap(Emitter &e, Value input, function_ref<Object(const Object &)> function) {
  e.beginStage("map");
  auto op = e.create<MapOp>(input, getElement(input));
  StageBody body(e, op);
  Object result = materializeOutput(e, function(body.getElement()));
  body.yield(result);
  op.getResult().setType(DatasetType::get(getTypeOf(e, result), getLength(input)));
  return finishStage(e, op);
}

static Object map(Emitter &e, const Call &call) {
  return buildMap(e, getInput(call),
                  [&](const Object &element) { return call.invokeOnElement("f", element); });
}

template <typename Op>
static Object select(Emitter &e, const Call &call) {
  e.beginStage(call.getName());
  auto op = e.create<Op>(DatasetType::get(getElement(getInput(call))), getInput(call));
  StageBody body(e, op);
  Object holds = call.invokeOnElement("p", body.getElement());
  if (holds.isTensor() && isBool(holds.getScalarType()))
    e.fail("the function of '", call.getName(), "' must give bool, but gives ", describe(holds),
           "; any(...) or all(...) makes one of many");
  body.yield(coerce(e, holds, e.builder.getI1Type(),
                    phrase("the result of the function of '", call.getName(), "'")));
  return finishStage(e, op);
}

/// The next state and the output.
static Object invokeStep(Emitter &e, const Call &call, const Object &state, const Object &element) {
  Object result = call.invoke("f", {state, element});
  if (!result.is(Kind::Tuple) || result.getItems().size() != 2)
    e.fail("the function of 'scan' must give (state, output), but gives ", describe(result));
  return result;
}

static Object hideValues(Emitter &e, Block &block, const Object &object) {
  if (object.hasMembers())
    return object.mapItems([&](const Object &item) { return hideValues(e, block, item); });
  return object.is(Kind::Value) ? addPlaceholder(e, block, object.getType()) : object;
}

/// Gives a first state the types that the `next` one has, as far as it can take them.
static Object adaptState(Emitter &e, const Object &state, const Object &next, bool &hasChanged) {
  if (state.is(Kind::Tuple) || state.is(Kind::Record)) {
    if (next.getKind() != state.getKind())
      return state;
    std::vector<Object> items = state.getItems();
    for (auto [index, item] : llvm::enumerate(items)) {
      size_t match = state.is(Kind::Tuple) ? index
                                           : llvm::find(next.getNames(), state.getNames()[index]) -
                                                 next.getNames().begin();
      if (match < next.getItems().size())
        item = adaptState(e, item, next.getItems()[match], hasChanged);
    }
    return Object::ofMembers(state.getKind(), std::move(items), state.getNames());
  }
  if (state.is(Kind::Integer) && next.is(Kind::Float)) {
    hasChanged = true;
    return Object::ofFloat(state.getFloat());
  }
  if (state.isNumberLiteral() && next.isTensor() && ShapedType::isStaticShape(next.getShape()) &&
      canHaveScalars(e, state, next.getScalarType())) {
    hasChanged = true;
    return broadcastTo(e, castTo(e, state, next.getScalarType()), getExtents(e, next));
  }
  Type type = joinTypes(e, state, next);
  if (!type || type == state.getType() || (state.isStatic() && next.isStatic()))
    return state;
  hasChanged = true;
  return coerce(e, state, type, "'init' of 'scan'");
}

/// Tries the function until the state's type is stable. Each round only widens that type.
static Object settleState(Emitter &e, const Call &call, Object state) {
  auto isOpen = [](const Object &part) {
    return part.isNumberLiteral() || part.is(Kind::List) || part.isTensor();
  };
  for (bool hasChanged = true; std::exchange(hasChanged, false) && state.contains(isOpen);) {
    Block scratch;
    Object next;
    try {
      Inside inside(e, scratch);
      llvm::SaveAndRestore unreachable(e.isUnreachable, true);
      Value key = scratch.addArgument(KeyType::get(e.builder.getContext()), e.getLocation());
      llvm::SaveAndRestore draws(e.draws, Draws{key});
      Object element = addPlaceholder(e, scratch, getElement(getInput(call)));
      next = invokeStep(e, call, hideValues(e, scratch, state), element).getItems().front();
    } catch (const Faults &) {
      // The literal may be the cause. If not, the real body meets the fault again.
      break;
    }
    state = adaptState(e, state, next, hasChanged);
  }
  return state;
}

static Object scan(Emitter &e, const Call &call) {
  if (!call["init"].isData())
    call.reject("init", "data");
  e.beginStage(call.getName());
  Object state = materialize(e, settleState(e, call, call["init"]), "'init' of 'scan'");
  state = settleState(e, call, state);
  Type type = getTypeOf(e, state);
  SmallVector<Value> initial;
  state.flatten(initial);

  Value input = getInput(call);
  auto op = e.create<ScanOp>(input.getType(), input, ValueRange(initial));
  StageBody body(e, op, TypeRange(ValueRange(initial)));
  ValueRange fields = body.getExtra();
  Object result = invokeStep(e, call, Object::unflatten(type, fields), body.getElement());
  Object next = coerce(e, result.getItems()[0], type, "the next state of 'scan'");
  Object output = materializeOutput(e, result.getItems()[1]);
  body.yield(Object::ofMembers(Kind::Tuple, {next, output}));
  op.getResult().setType(DatasetType::get(getTypeOf(e, output), getLength(input)));
  return finishStage(e, op);
}

static Object enumerate(Emitter &e, const Call &call) {
  Value input = getInput(call);
  Type element = e.builder.getTupleType({e.builder.getI64Type(), getElement(input)});
  return stage<EnumerateOp>(e, call, DatasetType::get(element, getLength(input)), input,
                            call.getI64("start"));
}

static Object ignoreErrors(Emitter &e, const Call &call) {
  Value input = getInput(call);
  return stage<IgnoreErrorsOp>(e, call, DatasetType::get(getElement(input)), input);
}

Object buildNested(Emitter &e, const Call &call, Operation *stage) {
  e.beginStage(call.getName());
  StageBody body(e, stage);
  Object dataset = call.invokeOnElement("f", body.getElement());
  if (!dataset.is(Kind::Dataset))
    e.fail("the function of '", call.getName(), "' must give a dataset, but gives ",
           describe(dataset), dataset.isTensor() ? "; from_slices(...) makes one of a tensor" : "");
  e.create<YieldOp>(dataset.getValue());
  stage->getResult(0).setType(DatasetType::get(getElement(dataset.getValue())));
  return finishStage(e, stage);
}

static Object flatMap(Emitter &e, const Call &call) {
  Value input = getInput(call);
  return buildNested(e, call, e.create<FlatMapOp>(input.getType(), input));
}

static Object interleave(Emitter &e, const Call &call) {
  Value input = getInput(call);
  Term cycle = getAtLeast(call, "cycle_length", 1);
  Term block = getAtLeast(call, "block_length", 1);
  return buildNested(e, call, e.create<InterleaveOp>(input.getType(), input, cycle, block));
}

ArrayRef<Builtin> getTransformMethods() {
  static constexpr Builtin kTable[] = {
      {"map", "(input, f)", map},
      {"filter", "(input, p)", select<FilterOp>},
      {"take_while", "(input, p)", select<TakeWhileOp>},
      {"enumerate", "(input, start = 0)", enumerate},
      {"scan", "(input, init, f)", scan},
      {"ignore_errors", "(input)", ignoreErrors},
      {"flat_map", "(input, f)", flatMap},
      {"interleave", "(input, f, cycle_length = 4, block_length = 1)", interleave},
  };
  return kTable;
}

} // namespace pipec::frontend
