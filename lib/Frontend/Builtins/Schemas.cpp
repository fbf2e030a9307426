// Checks schemas, and writes them as attributes.

#include "Builtins/Schemas.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

namespace {

/// The plan is JSON, whose strings hold only UTF-8. Other bytes are listed.
Attribute encodeBytes(Builder &b, StringRef bytes) {
  if (llvm::json::isUTF8(bytes))
    return b.getStringAttr(bytes);
  return b.getI64ArrayAttr(SmallVector<int64_t>(bytes.bytes()));
}

/// A number is given by its bits, which JSON cannot round.
Attribute encodeScalar(Builder &b, Attribute scalar) {
  if (auto text = dyn_cast<StringAttr>(scalar))
    return encodeBytes(b, text);
  auto real = dyn_cast<FloatAttr>(scalar);
  APInt bits = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(scalar).getValue();
  return b.getI64IntegerAttr(static_cast<int64_t>(bits.getZExtValue()));
}

/// The default of a field, in row-major order.
struct Default {
  SmallVector<int64_t> shape;
  SmallVector<Attribute> values;

  /// Returns false if `part` is not a constant.
  bool append(Emitter &e, const Object &part, Type scalar, size_t axis = 0) {
    if (part.is(Kind::List)) {
      if (axis == shape.size())
        shape.push_back(static_cast<int64_t>(part.getItems().size()));
      return llvm::all_of(part.getItems(),
                          [&](const Object &item) { return append(e, item, scalar, axis + 1); });
    }
    Value value = coerceScalars(e, part, scalar, "the default").getValue();
    while (auto relaxed = value.getDefiningOp<tensor::CastOp>())
      value = relaxed.getSource();
    Attribute constant;
    if (!matchPattern(value, m_Constant(&constant)))
      return false;
    auto tensor = dyn_cast<DenseElementsAttr>(constant);
    if (!tensor) {
      values.push_back(encodeScalar(e.builder, constant));
      return true;
    }
    if (axis == shape.size())
      llvm::append_range(shape, tensor.getType().getShape());
    for (Attribute item : tensor.getValues<Attribute>())
      values.push_back(encodeScalar(e.builder, item));
    return true;
  }
};

class SchemaWriter {
public:
  SchemaWriter(Emitter &e, const Call &call, SchemaForm form) : e(e), call(call), form(form) {}

  void addRecord(const Object &record, const std::string &prefix) {
    for (auto [key, member] : llvm::zip(record.getNames(), record.getItems())) {
      std::string name = prefix + key;
      path.push_back(encodeBytes(e.builder, key));
      if (member.is(Kind::Record) && form == SchemaForm::Nested)
        addRecord(member, name.empty() ? name : name + ".");
      else
        addField(member, name);
      path.pop_back();
    }
  }

  SmallVector<Attribute> fields;

private:
  void addField(const Object &type, StringRef name) {
    auto reject = [&](StringRef wanted) {
      call.reject("schema", wanted, phrase("one whose '", name, "' is ", describe(type)));
    };
    if (!type.is(Kind::Type) || (form == SchemaForm::Scalars && type.getRank() > 0))
      reject(form == SchemaForm::Scalars ? "a record of scalar types"
                                         : "a record of scalar and tensor types");
    if (form == SchemaForm::Lists && llvm::count(type.getShape(), ShapedType::kDynamic) > 1)
      reject("a record of types with at most one '?' each");
    for (const Object &extent : type.getItems())
      if (!extent.is(Kind::Unknown) && !getConstantInteger(extent))
        call.reject("schema", "a record of types whose extents are constants or '?'",
                    phrase("one whose '", name, "' has an extent that is computed"));
    if (!names.insert(name).second)
      call.reject("schema", "a record whose fields have different names",
                  phrase("one with two named '", name, "'"));

    Builder &b = e.builder;
    NamedAttrList field;
    field.append("name", b.getStringAttr(name));
    field.append("path", b.getArrayAttr(path));
    field.append("type", TypeAttr::get(type.getType()));
    if (const Object *given = type.getFallback()) {
      Default fallback;
      if (!fallback.append(e, *given, type.getScalarType()))
        call.reject("schema", "a record whose defaults are constants",
                    phrase("one whose '", name, "' has a default that is computed"));
      // What a scalar or an empty list leaves open.
      for (int64_t extent : type.getShape().drop_front(fallback.shape.size()))
        fallback.shape.push_back(std::max<int64_t>(extent, 0));
      defaultElements += ShapedType::getNumElements(fallback.shape);
      if (defaultElements > kMaxDefaultElements)
        call.reject("schema",
                    phrase("a record whose defaults have at most ", kMaxDefaultElements,
                           " elements in all"),
                    phrase("one that has ", defaultElements, " with '", name, "'"));
      field.append("default", b.getArrayAttr(fallback.values));
      field.append("default_shape", b.getI64ArrayAttr(fallback.shape));
    }
    fields.push_back(field.getDictionary(b.getContext()));
  }

  Emitter &e;
  const Call &call;
  SchemaForm form;
  SmallVector<Attribute> path;
  llvm::StringSet<> names;
  int64_t defaultElements = 0;
};

} // namespace

Schema getSchema(Emitter &e, const Call &call, SchemaForm form) {
  if (!call["schema"].is(Kind::Record))
    call.reject("schema", "a record of types, such as {age: f32 = 0.0, name: string}");
  SchemaWriter writer(e, call, form);
  writer.addRecord(call["schema"], "");
  return {call.getType("schema"),
          e.builder.getNamedAttr("schema", e.builder.getArrayAttr(writer.fields))};
}

void checkDefault(Emitter &e, const Object &fallback, Type type, StringRef name) {
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    bool isList = fallback.is(Kind::List);
    if (isList && fallback.getItems().empty() && tensor.isDynamicDim(0))
      return;
    if (tensor.hasStaticShape() && tensor.getNumElements() > kMaxDefaultElements)
      e.fail("a field with a default has at most ", kMaxDefaultElements, " elements, but '", name,
             "' is ", pipec::spell(type));
    // A scalar fills a fixed shape.
    if (!isList && !fallback.isTensor() && tensor.hasStaticShape())
      type = tensor.getElementType();
  }
  coerce(e, fallback, type, phrase("the default of '", name, "'"));
}

} // namespace pipec::frontend
