// Matches the names in a header with the fields of a schema.

#ifndef PIPEC_RUNTIME_TABLES_CSV_COLUMNS_H
#define PIPEC_RUNTIME_TABLES_CSV_COLUMNS_H

#include "Tables/CsvOptions.h"

#include <span>

namespace pipec::runtime {

/// Where a field is in a row: nowhere, in one cell, or in a cell for each value of its fixed shape.
using CsvPlaces = std::vector<size_t>;

/// How many cells a field can be spread over.
int64_t spreadWidth(const Type &type);

/// What is left of a name without case, compatibility forms, spaces and the like.
std::string looseName(std::string_view name);

/// The names in a header, as pandas gives them: "Unnamed: 0" for an empty one, and "a.1" for a
/// second "a".
std::vector<std::string> nameColumns(std::span<const CsvCell> header, const CsvOptions &options);

struct ColumnMatch {
  /// For each field.
  std::vector<CsvPlaces> places;
  /// How many fields the header names.
  size_t found = 0;
  /// Why it does not settle the place of one, to follow "the header".
  std::optional<std::string> fault;
};

/// A field takes the column of its name, else the one with the same loose name, else the columns
/// that have that name and a number.
ColumnMatch matchColumns(const std::vector<std::string> &names, const RecordSchema &schema);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_COLUMNS_H
