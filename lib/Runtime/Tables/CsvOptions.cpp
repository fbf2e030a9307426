#include "Tables/CsvOptions.h"

#include <simdjson.h>

namespace pipec::runtime {
namespace {

template <typename Value>
std::optional<Value> find(simdjson::dom::element options, const char *key) {
  if (options[key].error() == simdjson::NO_SUCH_FIELD)
    return std::nullopt;
  return options[key].get<Value>().value();
}

std::optional<char> findCharacter(simdjson::dom::element options, const char *key) {
  auto text = find<std::string_view>(options, key);
  return text ? std::optional(text->empty() ? kNoCharacter : text->front()) : std::nullopt;
}

} // namespace

CsvOptions CsvOptions::fromJson(std::string_view json) {
  simdjson::dom::parser parser;
  simdjson::dom::element root = parser.parse(json.data(), json.size());
  CsvOptions options{.schema = RecordSchema::fromOptions(json),
                     .hasHeader = find<bool>(root, "header").value_or(true),
                     .separator = findCharacter(root, "separator"),
                     .decimal = findCharacter(root, "decimal"),
                     .dialect = {.quote = findCharacter(root, "quote").value_or('"'),
                                 .escape = findCharacter(root, "escape").value_or(kNoCharacter),
                                 .comment = findCharacter(root, "comment").value_or(kNoCharacter)},
                     .skipRows = find<int64_t>(root, "skip_rows"),
                     .skipTotals = find<bool>(root, "skip_totals"),
                     .trim = find<bool>(root, "trim"),
                     .isRagged = find<bool>(root, "ragged").value_or(false),
                     .encoding =
                         std::string(find<std::string_view>(root, "encoding").value_or(""))};
  if (auto marks = find<simdjson::dom::array>(root, "na"))
    for (std::string_view mark : *marks)
      options.missingMarks.emplace_back(mark);
  return options;
}

} // namespace pipec::runtime
