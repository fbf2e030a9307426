// Functions of bytes and text.

#include "Builtins/Builtin.h"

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

ArrayRef<Builtin> getTextFunctions() {
  static constexpr Builtin kTable[] = {
      {"decode_raw", "(data, type)", decodeRaw},
      // clang-format off
      {"read_file"}, {"parse_example"}, {"parse_json"}, {"parse_int"}, {"parse_float"}, {"lower"},
      {"strip"}, {"replace"}, {"split"}, {"hash_bucket"}, {"lookup"},
      // clang-format on
  };
  return kTable;
}

} // namespace pipec::frontend
