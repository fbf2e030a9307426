// The target for tf.train.Example.

#include "Fuzz.h"
#include "Parsers/ExampleParser.h"
#include "Schemas.h"

namespace pipec::fuzz {
namespace {

using namespace runtime;
using Values = std::vector<std::string>;

ExampleParser makeParser(const Fields &fields) {
  return ExampleParser(RecordSchema::fromOptions(spellOptions(fields)));
}

/// The elements of each field, whatever its shape.
std::optional<Values> parse(const ExampleParser &parser, std::string_view record) {
  static const auto pool = std::make_shared<BufferPool>(1 << 20);
  Arena arena(*pool, 1 << 10, 1 << 16);
  size_t rowBytes = 0;
  for (const SchemaField &field : parser.schema().fields)
    rowBytes += paddedCellSize(field.type);
  std::byte *cell = arena.allocate(static_cast<int64_t>(rowBytes), 8);
  try {
    parser.parse(record, cell, arena);
  } catch (const Error &) {
    return std::nullopt;
  }
  Values values;
  for (const SchemaField &field : parser.schema().fields) {
    Tensor value = field.type.view(cell);
    int64_t size = value.size();
    values.push_back(contentsOf({value.type(), {&size, 1}, value.data()}));
    cell += paddedCellSize(field.type);
  }
  return values;
}

bool fuzzExample(std::string_view input) {
  // Only scalars have shortcuts, so lists of one are read by the general code.
  static const auto scalars = makeParser({{"s=", "string"}, {"x=", "f32"}, {"n=", "i64"}});
  static const auto singles = makeParser({{"s=", "string[1]"}, {"x=", "f32[1]"}, {"n=", "i64[1]"}});
  static const auto lists = makeParser({{"s=", "string[?]"},
                                        {"x=", "f16[?, 2]"},
                                        {"n", "i32[?]"},
                                        {"b=", "bool"},
                                        {"a long key, of more than 16 bytes=", "f64[2, 2]"}});
  std::optional<Values> values = parse(scalars, input);
  require(values == parse(singles, input), "the shortcuts change nothing");
  return parse(lists, input).has_value() || values.has_value();
}

const Registration kTarget("example", fuzzExample);

} // namespace
} // namespace pipec::fuzz
