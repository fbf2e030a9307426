// The sources that read files of records.

#include "Builtins/Readers.h"

using namespace mlir;

namespace pipec::frontend {

static Object textLines(Emitter &e, const Call &call) {
  return reader<TextLinesOp>(e, call, e.getType("string"));
}

static Object tfRecord(Emitter &e, const Call &call) {
  return reader<TfRecordOp>(e, call, e.getType("string"));
}

static Object webDataset(Emitter &e, const Call &call) {
  constexpr StringRef kWanted = R"(a list of constant strings, such as ["jpg;png", "cls"])";
  Builder &b = e.builder;
  if (!call["fields"].is(Object::Kind::List))
    call.reject("fields", kWanted);
  SmallVector<StringRef> fields;
  SmallVector<StringAttr> names{b.getStringAttr("key")};
  for (const Object &item : call["fields"].getItems()) {
    std::optional<StringRef> field = getConstantText(item);
    if (!field)
      call.reject("fields", kWanted, "a list of other things");
    std::string actual = phrase("a list with \"", *field, '"');
    SmallVector<StringRef> alternatives;
    field->split(alternatives, ';');
    for (StringRef name : alternatives)
      if (name.empty() || name.starts_with('.') || name.contains('/'))
        call.reject("fields", R"(what follows the dot in the members' names, such as "jpg")",
                    actual);
    if (llvm::is_contained(names, b.getStringAttr(alternatives[0])))
      call.reject("fields", R"(names that differ from one another and from "key")", actual);
    fields.push_back(*field);
    names.push_back(b.getStringAttr(alternatives[0]));
  }
  SmallVector<Type> types(names.size(), e.getType("string"));
  return reader<WebDatasetOp>(e, call, RecordType::get(b.getContext(), names, types),
                              {b.getNamedAttr("fields", b.getStrArrayAttr(fields))});
}

static Object npy(Emitter &e, const Call &call) {
  Type slice = call.getType("type");
  if (isa<TupleType, RecordType>(slice))
    call.reject("type", "the type of a scalar or a tensor, such as f32[28, 28]");
  return reader<NpyOp>(e, call, slice);
}

ArrayRef<Builtin> getReaders() {
  static constexpr Builtin kTable[] = {
      {"text_lines", "(path)", textLines},
      {"tfrecord", "(path)", tfRecord},
      {"webdataset", "(path, fields)", webDataset},
      {"npy", "(path, type)", npy},
  };
  return kTable;
}

} // namespace pipec::frontend
