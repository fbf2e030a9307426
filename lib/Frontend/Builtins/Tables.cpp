// The sources that parse text into the fields of a schema.

#include "Builtins/Readers.h"
#include "Builtins/Schemas.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace pipec::frontend {
namespace {

/// Collects the constant arguments of `csv` that were given.
class CsvArguments {
public:
  CsvArguments(Emitter &e, const Call &call) : b(e.builder), call(call) {}

  void addFlag(StringRef name) {
    if (call.has(name))
      options.append(name, b.getBoolAttr(call.getFlag(name)));
  }

  void addCount(StringRef name) {
    if (!call.has(name))
      return;
    if (call.getConstant(name) < 0)
      call.reject(name, "at least 0");
    options.append(name, b.getI64IntegerAttr(call.getConstant(name)));
  }

  void addChoice(StringRef name, ArrayRef<StringRef> choices) {
    if (call.has(name))
      options.append(name, b.getStringAttr(call.getChoice(name, choices)));
  }

  void addText(StringRef name) {
    if (call.has(name))
      options.append(name, getText(name, call[name], "a constant string"));
  }

  void addTexts(StringRef name) {
    if (!call.has(name))
      return;
    SmallVector<Attribute> texts;
    bool isList = call[name].is(Object::Kind::List);
    for (const Object &item : isList ? call[name].getItems() : ArrayRef(call[name]))
      texts.push_back(getText(name, item, "a constant string, or a list of them"));
    options.append(name, b.getArrayAttr(texts));
  }

  /// One that has a part in the syntax, or "" for none. No two have the same.
  void addCharacter(StringRef name) {
    constexpr StringRef kWanted = R"(one ASCII character other than a line end, or "")";
    StringAttr text = getText(name, call[name], kWanted);
    StringRef character = text.getValue();
    std::string actual = llvm::formatv("{0}", llvm::json::Value(character));
    if (character.size() > 1 || character == "\n" || character == "\r")
      call.reject(name, kWanted, actual);
    for (auto [other, taken] : characters)
      if (taken == character && !taken.empty())
        call.reject(name, phrase("different from '", other, "'"), actual);
    characters.emplace_back(name, character);
    options.append(name, text);
  }

  NamedAttrList options;

private:
  StringAttr getText(StringRef name, const Object &value, StringRef wanted) {
    std::optional<StringRef> text = getConstantText(value);
    if (!text || !llvm::json::isUTF8(*text))
      call.reject(name, wanted, text ? "not UTF-8" : "");
    return b.getStringAttr(*text);
  }

  Builder &b;
  const Call &call;
  SmallVector<std::pair<StringRef, StringRef>> characters;
};

Schema getTableSchema(Emitter &e, const Call &call, SchemaForm form) {
  Schema schema = getSchema(e, call, form);
  if (cast<ArrayAttr>(schema.option.getValue()).empty())
    call.reject("schema", "a record with at least one field");
  return schema;
}

Object csv(Emitter &e, const Call &call) {
  // A cell may hold nested lists, but no record.
  Schema schema = getTableSchema(e, call, SchemaForm::Nested);
  for (auto [name, member] : llvm::zip(call["schema"].getNames(), call["schema"].getItems()))
    if (member.is(Object::Kind::Record))
      call.reject("schema", "a record of scalar and tensor types",
                  phrase("one whose '", name, "' is a record"));

  CsvArguments arguments(e, call);
  arguments.options.append(schema.option);
  for (StringRef name : {"header", "skip_totals", "trim", "ragged"})
    arguments.addFlag(name);
  for (StringRef name : {"quote", "separator", "escape", "comment"})
    if (call.has(name))
      arguments.addCharacter(name);
  arguments.addChoice("decimal", {".", ","});
  arguments.addCount("skip_rows");
  arguments.addText("encoding");
  arguments.addTexts("na");
  return reader<CsvOp>(e, call, schema.type, arguments.options.getAttrs());
}

Object jsonLines(Emitter &e, const Call &call) {
  Schema schema = getTableSchema(e, call, SchemaForm::Nested);
  return reader<JsonlOp>(e, call, schema.type, schema.option);
}

} // namespace

ArrayRef<Builtin> getTableReaders() {
  static constexpr Builtin kTable[] = {
      {"csv",
       R"((path, schema, header = true, separator = ?, decimal = ?, skip_rows = ?, encoding = ?,
           na = ?, quote = "\"", escape = ?, comment = ?, trim = ?, ragged = false,
           skip_totals = ?))",
       csv},
      {"jsonl", "(path, schema)", jsonLines},
  };
  return kTable;
}

} // namespace pipec::frontend
