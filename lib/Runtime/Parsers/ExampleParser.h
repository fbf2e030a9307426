// Reads a serialised tf.train.Example into the fields of a schema.

#ifndef PIPEC_RUNTIME_PARSERS_EXAMPLE_PARSER_H
#define PIPEC_RUNTIME_PARSERS_EXAMPLE_PARSER_H

#include "Core/BufferPool.h"
#include "Parsers/EntryPrefix.h"
#include "Parsers/KeyTable.h"
#include "Parsers/RecordSchema.h"

#include <atomic>
#include <optional>

namespace pipec::runtime {

class ExampleParser {
public:
  /// No field is nested, or has more than one `?`. Throws Error otherwise.
  explicit ExampleParser(RecordSchema schema);

  const RecordSchema &schema() const { return declared; }

  /// Writes the fields' cells to `row`, one after another and each padded to 8 bytes. They point
  /// into `record`, to `memory` or to the schema's defaults. Features that the schema lacks are
  /// passed over unread. Throws an Error that names the field but no file. Any thread may call it.
  void parse(std::string_view record, std::byte *row, Arena &memory) const;

private:
  /// A scalar that is stored as the Example holds it.
  enum class Shortcut : uint8_t { None, Bytes, Float, Int64 };
  struct Target {
    size_t offset;
    Shortcut shortcut;
    /// What precedes the value in a short feature, less the part that depends on its size.
    uint64_t header;
    EntryPrefix prefix;
  };

  void findEntries(std::string_view features, std::string_view *entries, std::byte *row) const;
  std::optional<int32_t> readShortEntry(std::string_view entry, std::string_view *entries,
                                        std::byte *row) const;
  static bool storeValue(const Target &target, std::string_view value, std::byte *row);
  void noteOrder(size_t before, int32_t field) const;

  RecordSchema declared;
  KeyTable keys;
  std::vector<Target> targets;
  /// The field that is likely to follow each, and at the end the one that comes first. Threads
  /// share these guesses, which change nothing but speed.
  mutable std::vector<std::atomic<int32_t>> successors;
  mutable std::atomic<size_t> corrections = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_EXAMPLE_PARSER_H
