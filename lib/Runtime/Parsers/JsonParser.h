// Reads a JSON object into the fields of a schema.

#ifndef PIPEC_RUNTIME_PARSERS_JSON_PARSER_H
#define PIPEC_RUNTIME_PARSERS_JSON_PARSER_H

#include "Core/BufferPool.h"
#include "Parsers/KeyTable.h"
#include "Parsers/RecordSchema.h"

namespace pipec::runtime {

class JsonParser {
public:
  JsonParser(RecordSchema schema, int64_t maxNesting);

  const RecordSchema &schema() const { return declared; }

  /// Validates all of `text`, which needs no padding, and writes one cell for each field. Strings
  /// and tensors go to `memory`, or are the schema's defaults. Throws an Error that names the field
  /// but no file. Any thread may call it.
  void parse(std::string_view text, std::span<std::byte *const> cells, Arena &memory) const;

private:
  class Reading;

  /// A key of the schema: a field, or a record of more keys.
  struct Node {
    std::string key;
    std::optional<size_t> field;
    /// In `nodes`.
    std::vector<size_t> members;
    KeyTable keys;
  };

  RecordSchema declared;
  /// The first is the object itself.
  std::vector<Node> nodes;
  int64_t maxNesting;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_JSON_PARSER_H
