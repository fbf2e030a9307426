// Infers the schema of JSON Lines.

#include "Core/Messages.h"
#include "Inspect/Findings.h"
#include "Parsers/JsonDocument.h"
#include "Parsers/Scalars.h"
#include "Tables/CsvLayout.h"
#include "Tables/JsonLinesFormat.h"
#include "pipec/Runtime/Loader.h"

namespace pipec::runtime {
namespace {

using enum ScalarType;
using Json = simdjson::dom::element;

/// Of records in records, and of lists in lists.
constexpr size_t kMostDepth = 8;

class JsonSampler {
public:
  /// Returns false unless the line is an object.
  bool addLine(std::string_view line, FieldEvidence &record) {
    try {
      Json root = document.parse(line, LoaderOptions().maxNesting, budget);
      if (root.is_object())
        addValue(root, record, 0);
      return root.is_object();
    } catch (const Error &error) {
      if (error.kind() == ErrorKind::Memory)
        throw dataError("a line of {} is too long to inspect", spellBytes(std::ssize(line)));
      return false;
    }
  }

private:
  /// simdjson's own count stops at 2^24 - 1.
  static int64_t lengthOf(simdjson::dom::array list) {
    int64_t length = 0;
    for (auto item = list.begin(); item != list.end(); ++item)
      ++length;
    return length;
  }

  void addValue(Json value, FieldEvidence &field, size_t depth) {
    if (value.is_null())
      return;
    if (value.is_object() && depth == kMostDepth) {
      field.obstacle = "it is nested too deeply";
    } else if (value.is_object()) {
      field.addRecord();
      for (auto [key, member] : simdjson::dom::object(value))
        addValue(member, field.member(document.text(key)), depth + 1);
    } else {
      std::vector<int64_t> shape;
      for (Json first = value; first.is_array() && shape.size() < kMostDepth;) {
        simdjson::dom::array list = first;
        shape.push_back(lengthOf(list));
        if (list.size() == 0)
          break;
        first = *list.begin();
      }
      field.addShape(shape);
      addScalars(value, field, shape);
    }
  }

  void addScalars(Json value, FieldEvidence &field, std::span<const int64_t> shape) {
    if (value.is_object() || value.is_null()) {
      field.obstacle = value.is_null() ? "a list in it has a null" : "it is a list of objects";
    } else if (value.is_array() == shape.empty() ||
               (value.is_array() && lengthOf(value) != shape[0])) {
      field.obstacle = "its inner lists differ in length or depth";
    } else if (value.is_array()) {
      for (Json item : simdjson::dom::array(value))
        addScalars(item, field, shape.subspan(1));
    } else {
      field.addScalar(typeOf(value));
    }
  }

  ScalarType typeOf(Json value) const {
    if (std::optional<std::string_view> wide = document.wideNumber(value)) {
      int64_t integer = 0;
      double real = 0;
      if (wide->find('.') == std::string_view::npos &&
          parseScalar(I64, *wide, reinterpret_cast<std::byte *>(&integer)) == Parsed::Fine)
        return I64;
      parseScalar(F64, *wide, reinterpret_cast<std::byte *>(&real));
      return floatTypeFor(real);
    }
    if (value.is_string() || value.is_bool())
      return value.is_bool() ? Bool : String;
    return value.is_int64() ? I64 : floatTypeFor(double(value));
  }

  const BufferPool budget{int64_t{512} << 20};
  JsonDocument document;
};

} // namespace

std::optional<Findings> findJsonLines(Sample sample) {
  if (auto other = describeOtherJson(sample.bytes))
    throw Unreadable(std::string(*other));
  if (!trimSpace(sample.bytes).starts_with('{'))
    return std::nullopt;
  JsonSampler sampler;
  FieldEvidence record;
  CsvHead text{sample.bytes, sample.isAll};
  int64_t faulty = 0;
  for (std::optional<std::string_view> line;
       record.count + faulty < kSampleRecords && (line = text.takeLine());)
    faulty += !trimSpace(*line).empty() && !sampler.addLine(*line, record);
  Findings findings{.format = "JSON Lines",
                    .sample = describeSample(record.count + faulty, "line",
                                             text.isAll && trimSpace(text.text).empty()),
                    .schema = spellSchema(record),
                    .source = "jsonl",
                    .arguments = ", SCHEMA"};
  if (record.count < faulty || findings.schema.empty())
    return std::nullopt;
  if (faulty > 0) {
    findings.notes.push_back(fmt::format("{} of these cannot be parsed as a JSON object", faulty));
    findings.operators = ".ignore_errors()";
  }
  return findings;
}

} // namespace pipec::runtime
