// Builds, walks and describes objects.

#include "Semantics/Object.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/ValueRange.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

Object::Object(Value value, Type scalar) : kind(Kind::Value), type(scalar), value(value) {
  if (auto tensor = dyn_cast<RankedTensorType>(value.getType()))
    type = tensor.clone(scalar);
}

Object::Object(Kind kind, Parts parts)
    : kind(kind), parts(std::make_shared<Parts>(std::move(parts))) {}

Object Object::ofInteger(int64_t value) {
  Object object(Kind::Integer);
  object.integer = value;
  return object;
}

Object Object::ofFloat(double value) {
  Object object(Kind::Float);
  object.real = value;
  return object;
}

Object Object::ofBoolean(bool value) {
  Object object(Kind::Boolean);
  object.integer = value ? 1 : 0;
  return object;
}

Object Object::ofText(std::string value) { return {Kind::Text, Parts{.text = std::move(value)}}; }

Object Object::ofDataset(Value dataset) {
  Object object(Kind::Dataset);
  object.value = dataset;
  object.type = dataset.getType();
  return object;
}

Object Object::ofMembers(Kind kind, std::vector<Object> items, std::vector<std::string> names) {
  Parts parts{.items = std::move(items), .names = std::move(names)};
  for (const Object &item : parts.items) {
    parts.size += 1 + item.getSize();
    parts.bytes += item.getBytes();
    parts.depth = std::max(parts.depth, 1 + item.getDepth());
  }
  for (auto [name, item] : llvm::zip(parts.names, parts.items))
    parts.bytes += std::ssize(name) * (1 + item.getSize());
  return {kind, std::move(parts)};
}

Object Object::ofType(Type type, std::vector<Object> extents, const Object *fallback) {
  Object object(Kind::Type,
                Parts{.items = std::move(extents),
                      .fallback = fallback ? std::make_shared<Object>(*fallback) : nullptr});
  object.type = type;
  return object;
}

Object Object::ofFunction(Callee callee) { return {Kind::Function, Parts{.callee = callee}}; }

Object Object::unflatten(Type type, ValueRange &fields) {
  if (!isa<TupleType, RecordType>(type)) {
    Value field = fields.front();
    fields = fields.drop_front();
    return {field, getElementTypeOrSelf(type)};
  }
  std::vector<Object> items;
  for (Type member : getMemberTypes(type))
    items.push_back(unflatten(member, fields));
  auto record = dyn_cast<RecordType>(type);
  if (!record)
    return ofMembers(Kind::Tuple, std::move(items));
  std::vector<std::string> names;
  for (StringAttr name : record.getNames())
    names.push_back(name.str());
  return ofMembers(Kind::Record, std::move(items), std::move(names));
}

void Object::flatten(SmallVectorImpl<Value> &fields) const {
  if (is(Kind::Value))
    fields.push_back(value);
  else if (hasMembers())
    for (const Object &item : getItems())
      item.flatten(fields);
}

bool Object::contains(function_ref<bool(const Object &)> matches) const {
  return matches(*this) ||
         llvm::any_of(getItems(), [&](const Object &item) { return item.contains(matches); });
}

bool Object::isData() const {
  return !contains(
      [](const Object &part) { return part.is(Kind::Dataset) || part.kind >= Kind::Type; });
}

bool Object::isStatic() const {
  return !contains([](const Object &part) {
    return part.value || (part.is(Kind::Function) && part.getCallee().scope) ||
           (part.getFallback() && !part.getFallback()->isStatic());
  });
}

Type Object::getScalarType() const { return getElementTypeOrSelf(type); }

ArrayRef<int64_t> Object::getShape() const {
  auto tensor = dyn_cast_or_null<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

ArrayRef<Object> Object::getItems() const {
  return parts ? ArrayRef(parts->items) : ArrayRef<Object>();
}

ArrayRef<std::string> Object::getNames() const {
  return parts ? ArrayRef(parts->names) : ArrayRef<std::string>();
}

Object Object::mapItems(function_ref<Object(const Object &)> replace) const {
  std::vector<Object> items;
  for (const Object &item : getItems())
    items.push_back(replace(item));
  return ofMembers(kind, std::move(items), getNames());
}

static std::string describeMembers(const Object &object) {
  std::string text;
  for (auto [index, item] : llvm::enumerate(object.getItems())) {
    text += index == 0 ? "" : ", ";
    if (object.is(Kind::Record))
      text += object.getNames()[index] + ": ";
    text += item.is(Kind::Integer) ? "i64" : item.is(Kind::Float) ? "f32" : describe(item);
  }
  return text;
}

std::string describe(const Object &object) {
  switch (object.getKind()) {
  case Kind::Integer:
    return phrase("the integer ", object.getInteger());
  case Kind::Float:
    return phrase("the float ", llvm::format("%g", object.getFloat()));
  case Kind::Boolean:
    return "bool";
  case Kind::Text:
    return "string";
  case Kind::Value:
    return pipec::spell(object.getType());
  case Kind::Dataset:
    return "a " + pipec::spell(object.getType());
  case Kind::List:
    return "a list of " + countOf(object.getItems().size(), "item");
  case Kind::Tuple:
    return "(" + describeMembers(object) + ")";
  case Kind::Record:
    return "{" + describeMembers(object) + "}";
  case Kind::Type:
    return "the type " + pipec::spell(object.getType());
  case Kind::Function:
    return "a function";
  case Kind::Unknown:
    return "'?'";
  }
  llvm_unreachable("unknown kind of object");
}

Type getNamedType(MLIRContext *context, StringRef name) {
  for (unsigned width : {8, 16, 32, 64}) {
    if (name == phrase("i", width))
      return IntegerType::get(context, width);
    if (name == phrase("u", width) && width < 64)
      return IntegerType::get(context, width, IntegerType::Unsigned);
  }
  return llvm::StringSwitch<Type>(name)
      .Case("bool", IntegerType::get(context, 1))
      .Case("f16", Float16Type::get(context))
      .Case("bf16", BFloat16Type::get(context))
      .Case("f32", Float32Type::get(context))
      .Case("f64", Float64Type::get(context))
      .Case("string", StringType::get(context))
      .Default({});
}

std::pair<int64_t, int64_t> getRange(Type integer) {
  unsigned width = integer.getIntOrFloatBitWidth();
  if (isSigned(integer))
    return {llvm::minIntN(width), llvm::maxIntN(width)};
  return {0, llvm::maxUIntN(width)};
}

ArrayRef<Type> getMemberTypes(Type type) {
  if (auto record = dyn_cast<RecordType>(type))
    return record.getTypes();
  return cast<TupleType>(type).getTypes();
}

} // namespace pipec::frontend
