// The targets for text: CSV and JSON Lines, with the encodings and the lines below them.

#include "Fuzz.h"
#include "Reading.h"
#include "Schemas.h"
#include "Tables/CsvFormat.h"
#include "Tables/JsonLinesFormat.h"

namespace pipec::fuzz {
namespace {

using namespace runtime;

constexpr int64_t kMaxLineBytes = 300, kMaxNesting = 8;

struct Table {
  bool check(std::string_view text) const { return checkReading(*format, types, text); }

  std::shared_ptr<const Format> format;
  std::vector<Type> types;
};

Table makeCsv(const Fields &fields, const std::string &more = "") {
  std::string options = spellOptions(fields, more);
  Table table;
  std::vector<std::string> names;
  for (const SchemaField &field : RecordSchema::fromOptions(options).fields) {
    names.push_back(field.name);
    table.types.push_back(field.type);
  }
  table.format =
      std::make_shared<CsvFormat>(options, names, kMaxLineBytes, [](const std::string &) {});
  return table;
}

Table makeJsonLines(const Fields &fields) {
  RecordSchema schema = RecordSchema::fromOptions(spellOptions(fields));
  Table table{std::make_shared<JsonLinesFormat>(schema, kMaxLineBytes, kMaxNesting)};
  for (const SchemaField &field : schema.fields)
    table.types.push_back(field.type);
  return table;
}

/// The first byte chooses the schema and the options.
bool fuzzCsv(std::string_view input) {
  static const Fields plain = {{"first_name", "string"}, {"age", "i64"}, {"height=", "f32"}};
  static const Table tables[] = {
      makeCsv(plain),
      makeCsv(plain, R"(,"header":false)"),
      makeCsv(plain, R"(,"escape":"\\","comment":"#","ragged":true,"na":["?"],"skip_totals":true)"),
      makeCsv(plain, R"(,"separator":" ","quote":"","skip_rows":1,"decimal":",")"),
      makeCsv(plain, R"(,"encoding":"shift_jis","trim":true)"),
      makeCsv({{"a=", "u8"}, {"b=", "f64"}, {"c=", "bool"}, {"d=", "f16"}, {"e=", "i16"}}),
      makeCsv({{"a=", "i32[?]"}, {"b=", "f32[?, 2]"}, {"c=", "string[?]"}, {"d=", "bool[?, ?]"}}),
      makeCsv({{"p", "u8[2, 2]"}, {"c=", "string[2]"}}),
      makeCsv({{"c", "string"}})};
  const Table &table = tables[takeChoice(input, std::size(tables))];
  return table.check(input);
}

bool fuzzJsonLines(std::string_view input) {
  static const Table tables[] = {
      makeJsonLines({{"id", "i64"}, {"text=", "string"}, {"box.size=", "f32[?]"}}),
      makeJsonLines({{"a=", "u8"}, {"m.x=", "f16"}, {"m.n.y=", "bool"}, {"b=", "f64"}}),
      makeJsonLines({{"a=", "i32[?]"}, {"b=", "f32[?, ?]"}, {"c=", "string[2, ?]"}})};
  const Table &table = tables[takeChoice(input, std::size(tables))];
  return table.check(input);
}

const Registration kTargets[] = {{"csv", fuzzCsv}, {"jsonl", fuzzJsonLines}};

} // namespace
} // namespace pipec::fuzz
