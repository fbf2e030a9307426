// JSON Lines as a format of delimited records: a record is a line that is not blank.

#ifndef PIPEC_RUNTIME_TABLES_JSON_LINES_FORMAT_H
#define PIPEC_RUNTIME_TABLES_JSON_LINES_FORMAT_H

#include "Formats/Format.h"
#include "Parsers/RecordSchema.h"

namespace pipec::runtime {

/// If text starts as JSON that is not one object to a line: what it is instead, and the remedy.
std::optional<std::string_view> describeOtherJson(std::string_view head);

class JsonLinesFormat final : public Format {
public:
  /// `schema` has the fields to parse.
  JsonLinesFormat(RecordSchema schema, int64_t maxLineBytes, int64_t maxNesting);

  std::unique_ptr<Framer> open(FrameInput &input) const override;

private:
  const std::shared_ptr<const Parser> parser;
  const int64_t maxLineBytes;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_JSON_LINES_FORMAT_H
