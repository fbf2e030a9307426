#include "Tables/JsonLinesFormat.h"

#include "Core/Messages.h"
#include "Formats/TextLines.h"
#include "Parsers/JsonParser.h"
#include "Parsers/Scalars.h"

namespace pipec::runtime {
namespace {

constexpr int64_t kHeadBytes = 1 << 16;

class LineParser final : public Parser {
public:
  LineParser(RecordSchema schema, int64_t maxNesting) : objects(std::move(schema), maxNesting) {
    for (const SchemaField &field : objects.schema().fields)
      cellSizes.push_back(field.type.cellSize());
  }

  void parse(const RecordRun &run) const override {
    std::vector<std::byte *> cells(run.cells.begin(), run.cells.end());
    for (int64_t row = 0; row < std::ssize(run.records); ++row) {
      try {
        objects.parse({run.records[row].data, static_cast<size_t>(run.records[row].size)}, cells,
                      run.arena);
      } catch (const Error &error) {
        if (error.kind() != ErrorKind::Data)
          throw;
        run.fail(row, error.message());
      }
      for (size_t i = 0; i < cells.size(); ++i)
        cells[i] += cellSizes[i];
    }
  }

private:
  const JsonParser objects;
  std::vector<size_t> cellSizes;
};

} // namespace

std::optional<std::string_view> describeOtherJson(std::string_view head) {
  head = trimSpace(head);
  size_t lineEnd = std::min(head.find_first_of("\r\n"), head.size());
  std::string_view first = trimSpace(head.substr(0, lineEnd));
  std::string_view rest = trimSpace(head.substr(lineEnd));
  if (head.starts_with('[') && trimSpace(head.substr(1)).find_first_of("{]") == 0)
    return "is one JSON array, not an object on each line; `jq -c '.[]'` converts it";
  // A line that is merely cut short is followed by another object.
  if (first.starts_with('{') && (first == "{" || rest.starts_with('"') || first.ends_with(": [")) &&
      !first.ends_with('}'))
    return "is pretty-printed JSON, not an object on each line; `jq -c .` converts it";
  return std::nullopt;
}

JsonLinesFormat::JsonLinesFormat(RecordSchema schema, int64_t maxLineBytes, int64_t maxNesting)
    : parser(std::make_shared<LineParser>(std::move(schema), maxNesting)),
      maxLineBytes(maxLineBytes) {
  signature = fmt::format("jsonl 2 {}", maxLineBytes);
  unit = "line";
  encoding.isText = true;
  parses = true;
}

std::unique_ptr<Framer> JsonLinesFormat::open(FrameInput &input) const {
  if (auto other = describeOtherJson(input.sample(kHeadBytes)))
    throw dataError("'{}' {}", input.path(), *other);
  auto framer = std::make_unique<LineFramer>(input, maxLineBytes, /*skipsBlank=*/true);
  framer->parser = parser;
  return framer;
}

} // namespace pipec::runtime
