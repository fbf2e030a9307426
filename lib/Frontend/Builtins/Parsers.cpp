// The functions that parse a record by a schema.

#include "Builtins/Parsers.h"

#include "Builtins/Schemas.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace pipec::frontend {

Object getStrings(Emitter &e, const Call &call, StringRef parameter) {
  if (!canHaveScalars(e, call[parameter], e.getType("string")))
    call.reject(parameter, "a string or a tensor of strings");
  return coerceScalars(e, call[parameter], e.getType("string"), parameter);
}

/// The shape of a field with the axes of the strings in front.
static SmallVector<int64_t> stackShapes(ArrayRef<int64_t> outer, Type field) {
  SmallVector<int64_t> shape(outer);
  if (auto tensor = dyn_cast<RankedTensorType>(field))
    llvm::append_range(shape, tensor.getShape());
  return shape;
}

static Object parse(Emitter &e, const Call &call, SchemaForm form) {
  Object data = getStrings(e, call, "data");
  Schema schema = getSchema(e, call, form);
  Type type = schema.type;
  if (data.isTensor()) {
    for (const Field &field : getFields(type))
      if (auto tensor = dyn_cast<RankedTensorType>(field.type); tensor && !tensor.hasStaticShape())
        call.reject("data", phrase("one string, since '", field.name, "' has a '?' extent"));
    type = mapFields(type, [&](Type field) -> Type {
      return getTensorType(e, stackShapes(data.getShape(), field), getElementTypeOrSelf(field));
    });
  }
  ValueRange fields = e.create<ParseOp>(DatasetType::get(type).getFieldTypes(), call.getName(),
                                        e.builder.getFunctionType(data.getType(), type),
                                        e.builder.getDictionaryAttr(schema.option), data.getValue())
                          .getResults();
  return Object::unflatten(type, fields);
}

Object parseExample(Emitter &e, const Call &call) { return parse(e, call, SchemaForm::Lists); }

Object parseJson(Emitter &e, const Call &call) { return parse(e, call, SchemaForm::Nested); }

} // namespace pipec::frontend
