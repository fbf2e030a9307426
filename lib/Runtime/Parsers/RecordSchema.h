// The schema that a program gives a parser: named fields, with types and defaults.

#ifndef PIPEC_RUNTIME_PARSERS_RECORD_SCHEMA_H
#define PIPEC_RUNTIME_PARSERS_RECORD_SCHEMA_H

#include "Core/Type.h"
#include "pipec/Runtime/Error.h"

#include <cstring>
#include <memory>

namespace pipec::runtime {

struct SchemaField {
  /// As the plan names the field: its keys, joined by dots.
  std::string name;
  /// The keys that lead to it. There are several only inside a nested record.
  std::vector<std::string> path;
  Type type;
  /// The cell of the default, or null. It owns what the cell points to, so whoever hands a copy of
  /// the cell to a chunk keeps this alive, as by Context::lasting.
  std::shared_ptr<const std::byte> fallback;

  /// Returns false if there is no default.
  bool storeDefault(std::byte *cell) const {
    if (fallback)
      std::memcpy(cell, fallback.get(), type.cellSize());
    return fallback != nullptr;
  }
};

/// Says that a field without a default is missing from a record with these keys.
Error absentField(const SchemaField &field, const std::vector<std::string> &keys);

/// The bytes of a cell among others of a row, as callBuiltin passes them.
inline size_t paddedCellSize(const Type &type) { return (type.cellSize() + 7) / 8 * 8; }

struct RecordSchema {
  /// In the order of the record's flat fields.
  std::vector<SchemaField> fields;

  /// Reads the key "schema" of a stage's or a built-in's options, and ignores the others. Throws a
  /// std::exception if it is malformed.
  static RecordSchema fromOptions(std::string_view options);

  /// Only the fields that `used`, such as StagePlan::fields, has an item with the `name` of.
  template <typename Named>
  RecordSchema keeping(const std::vector<Named> &used) const {
    RecordSchema kept;
    for (const SchemaField &field : fields)
      if (kept.fields.size() < used.size() && used[kept.fields.size()].name == field.name)
        kept.fields.push_back(field);
    return kept;
  }
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_RECORD_SCHEMA_H
