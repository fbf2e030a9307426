// Functions of bytes and text.

#include "Builtins/Parsers.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace pipec::frontend {

static Object decodeRaw(Emitter &e, const Call &call) {
  Value data = call.getAs("data", e.getType("string")).getValue();
  const Object &type = call["type"];
  if (!type.is(Object::Kind::Type) || isString(type.getScalarType()))
    call.reject("type", "a type of numbers, such as u8[28, 28, 1]");
  if (llvm::count(type.getShape(), ShapedType::kDynamic) > 1)
    call.reject("type", "a type with at most one extent that is not a constant");
  if (llvm::is_contained(type.getShape(), ShapedType::kDynamic) &&
      llvm::is_contained(type.getShape(), 0))
    call.reject("type", "a type without an extent of 0, for '?' to be inferred");

  Type stored = isBool(type.getScalarType()) ? e.getType("u8") : type.getScalarType();
  SmallVector<int64_t> shape(type.getShape());
  if (shape.empty())
    shape.push_back(1);
  Object decoded(e.create<DecodeRawOp>(RankedTensorType::get(shape, getSignless(stored)), data),
                 stored);
  for (auto [axis, written] : llvm::enumerate(type.getItems())) {
    if (written.is(Object::Kind::Unknown) || getConstantInteger(written))
      continue;
    Term wanted = toIndex(e, written, "an extent");
    Term actual = getExtent(e, decoded, axis);
    decoded = guard(e, decoded, actual.equals(wanted),
                    "the type of 'decode_raw' has an extent of {}, but the bytes make it {}",
                    {wanted, actual});
  }
  return castTo(e, type.getRank() == 0 ? extract(e, decoded, e.index(0)) : decoded,
                type.getScalarType());
}

template <typename Op>
static Object callRuntime(Emitter &e, const Call &call, ArrayRef<Object> arguments, Type result,
                          ArrayRef<NamedAttribute> options = {}) {
  auto types = llvm::map_to_vector(arguments, [](const Object &x) { return x.getType(); });
  auto values = llvm::map_to_vector(arguments, [](const Object &x) { return x.getValue(); });
  auto op =
      e.create<Op>(getSignless(result), call.getName(), e.builder.getFunctionType(types, result),
                   e.builder.getDictionaryAttr(options), values);
  return {op.getResult(0), getElementTypeOrSelf(result)};
}

/// One call for a whole tensor. The runtime takes scalars, and tensors of one shape.
template <typename Op = TextOp>
static Object callElementwise(Emitter &e, const Call &call, SmallVector<Object> arguments,
                              Type scalar, ArrayRef<NamedAttribute> options = {}) {
  Terms extents = broadcast(e, arguments).extents;
  Type result = scalar;
  for (Object &argument : arguments) {
    if (!argument.isTensor())
      continue;
    argument = broadcastTo(e, argument, extents);
    result = RankedTensorType::get(argument.getShape(), scalar);
  }
  return callRuntime<Op>(e, call, arguments, result, options);
}

/// An argument that is an integer or a tensor of integers, as i64.
static Object getIntegers(Emitter &e, const Call &call, StringRef parameter) {
  Type scalar = getCommonScalarType(e, call[parameter]);
  if (!scalar || !isInteger(scalar))
    call.reject(parameter, "an integer or a tensor of integers");
  return castTo(e, call[parameter], e.getType("i64"));
}

static void rejectEmpty(const Call &call, StringRef parameter) {
  if (getConstantText(call[parameter]) == "")
    call.reject(parameter, "one or more bytes", "empty");
}

static Object parseNumber(Emitter &e, const Call &call, bool (*fits)(Type), StringRef wanted) {
  Type type = call.getType("dtype");
  if (!fits(type))
    call.reject("dtype", wanted);
  return callElementwise(e, call, {getStrings(e, call, "s")}, type);
}

static Object parseInt(Emitter &e, const Call &call) {
  return parseNumber(e, call, isInteger, "a type of integers");
}

static Object parseFloat(Emitter &e, const Call &call) {
  return parseNumber(e, call, isFloat, "a type of floats");
}

static Object editString(Emitter &e, const Call &call) {
  return callElementwise(e, call, {getStrings(e, call, "s")}, e.getType("string"));
}

static Object replace(Emitter &e, const Call &call) {
  rejectEmpty(call, "old");
  return callElementwise(
      e, call, {getStrings(e, call, "s"), getStrings(e, call, "old"), getStrings(e, call, "new")},
      e.getType("string"));
}

static Object split(Emitter &e, const Call &call) {
  Type string = e.getType("string");
  SmallVector<Object> arguments{call.getAs("s", string)};
  if (call.has("separator")) {
    rejectEmpty(call, "separator");
    arguments.push_back(call.getAs("separator", string));
  }
  return callRuntime<TextOp>(e, call, arguments,
                             RankedTensorType::get({ShapedType::kDynamic}, string));
}

static Object hashBucket(Emitter &e, const Call &call) {
  if (getConstantInteger(call["n"]).value_or(1) < 1)
    call.reject("n", "at least 1");
  return callElementwise(e, call, {getStrings(e, call, "s"), getIntegers(e, call, "n")},
                         e.getType("i64"));
}

static Object lookup(Emitter &e, const Call &call) {
  return callElementwise(
      e, call,
      {getStrings(e, call, "s"), call.getAs("vocabulary_path", e.getType("string")),
       getIntegers(e, call, "default")},
      e.getType("i64"), e.builder.getNamedAttr("loads", e.builder.getI64IntegerAttr(1)));
}

static Object readFile(Emitter &e, const Call &call) {
  return callElementwise<FetchOp>(e, call, {getStrings(e, call, "path")}, e.getType("string"));
}

ArrayRef<Builtin> getTextFunctions() {
  static constexpr Builtin kTable[] = {
      {"read_file", "(path)", readFile},
      {"decode_raw", "(data, type)", decodeRaw},
      {"parse_example", "(data, schema)", parseExample},
      {"parse_json", "(data, schema)", parseJson},
      {"parse_int", "(s, dtype = i64)", parseInt},
      {"parse_float", "(s, dtype = f32)", parseFloat},
      {"lower", "(s)", editString},
      {"strip", "(s)", editString},
      {"replace", "(s, old, new)", replace},
      {"split", "(s, separator = ?)", split},
      {"hash_bucket", "(s, n)", hashBucket},
      {"lookup", "(s, vocabulary_path, default = -1)", lookup},
  };
  return kTable;
}

} // namespace pipec::frontend
