// parse_example and parse_json.

#include "Builtins/Elementwise.h"
#include "Core/Context.h"
#include "Parsers/ExampleParser.h"
#include "Parsers/JsonParser.h"

namespace pipec::runtime {
namespace {

/// Parses one string, or each of a tensor, whose axes then come first in every field.
class ParseSite : public BuiltinSite {
public:
  void call(const std::byte *arguments, std::byte *results, Arena &scratch) const final {
    if (!plan.parameters.front().isTensor)
      return parse(Operand{arguments}.at<std::string_view>(0), results, scratch);

    Tensor records = plan.parameters.front().view(arguments);
    std::byte *cell = results;
    for (const Type &type : plan.results) {
      type.setCell(cell, nullptr, type.shape);
      std::ranges::copy(records.shape(), reinterpret_cast<int64_t *>(cell + sizeof(void *)));
      std::byte *memory =
          scratch.allocate(type.denseBytes(type.view(cell).shape()), PIPEC_ALIGNMENT);
      std::memcpy(cell, static_cast<const void *>(&memory), sizeof(void *));
      cell += paddedCellSize(type);
    }
    std::byte *row = scratch.allocate(rowBytes, sizeof(int64_t));
    for (int64_t index = 0; index < records.size(); ++index) {
      parse(records.string(index), row, scratch);
      for (const Column &column : columns) {
        const void *from = row + column.inRow;
        std::byte *to = *reinterpret_cast<std::byte **>(results + column.inResults);
        std::memcpy(to + index * column.bytes,
                    column.isTensor ? *static_cast<const void *const *>(from) : from, column.bytes);
      }
    }
  }

protected:
  explicit ParseSite(const BuiltinPlan &plan) : plan(plan) {}

  struct Column {
    size_t inRow, inResults;
    int64_t bytes;
    bool isTensor;
  };

  void layOut(const RecordSchema &schema) {
    requireSignature(plan, plan.parameters.size() == 1 &&
                               plan.parameters.front().scalar == ScalarType::String &&
                               plan.results.size() == schema.fields.size());
    const Type &data = plan.parameters.front();
    size_t resultBytes = 0;
    for (const SchemaField &field : schema.fields) {
      const Type &type = field.type, &result = plan.results[columns.size()];
      std::vector<int64_t> shape = data.shape;
      shape.insert(shape.end(), type.shape.begin(), type.shape.end());
      requireSignature(plan, result.scalar == type.scalar && result.shape == shape &&
                                 (!data.isTensor || type.isStatic()));
      columns.push_back(
          {rowBytes, resultBytes, data.isTensor ? type.denseBytes(type.shape) : 0, type.isTensor});
      rowBytes += paddedCellSize(type);
      resultBytes += paddedCellSize(result);
    }
  }

  virtual void parse(std::string_view record, std::byte *row, Arena &scratch) const = 0;

  const BuiltinPlan &plan;
  std::vector<Column> columns;
  size_t rowBytes = 0;
};

class ParseExample final : public ParseSite {
public:
  explicit ParseExample(const BuiltinPlan &plan)
      : ParseSite(plan), parser(RecordSchema::fromOptions(plan.options)) {
    layOut(parser.schema());
  }

private:
  void parse(std::string_view record, std::byte *row, Arena &scratch) const override {
    parser.parse(record, row, scratch);
  }

  ExampleParser parser;
};

class ParseJson final : public ParseSite {
public:
  ParseJson(const BuiltinPlan &plan, Context &context)
      : ParseSite(plan),
        parser(RecordSchema::fromOptions(plan.options), context.options.maxNesting) {
    layOut(parser.schema());
  }

private:
  void parse(std::string_view record, std::byte *row, Arena &scratch) const override {
    auto *cells = reinterpret_cast<std::byte **>(
        scratch.allocate(columns.size() * sizeof(std::byte *), alignof(std::byte *)));
    std::ranges::transform(columns, cells,
                           [&](const Column &column) { return row + column.inRow; });
    parser.parse(record, {cells, columns.size()}, scratch);
  }

  JsonParser parser;
};

} // namespace

SiteMakers parseFunctions() {
  return {{"parse_example", makeSite<ParseExample>}, {"parse_json", makeSite<ParseJson>}};
}

} // namespace pipec::runtime
