// Works out from its first rows how a table is written.

#ifndef PIPEC_RUNTIME_TABLES_CSV_LAYOUT_H
#define PIPEC_RUNTIME_TABLES_CSV_LAYOUT_H

#include "Tables/CsvColumns.h"
#include "Tables/CsvNumbers.h"

namespace pipec::runtime {

/// The separators that are detected, the likeliest first.
constexpr std::string_view kCsvSeparators = ",\t;| ";

/// The start of a table's text, and whether that is all of it.
struct CsvHead {
  std::string_view text;
  bool isAll = true;
  /// The number of its first line.
  int64_t line = 1;

  /// Each takes from the front, and gives nothing at the end. `takeRow` passes over blank rows.
  std::optional<std::string_view> takeLine();
  std::optional<std::string_view> takeRow(const CsvDialect &dialect);
  /// Takes a line such as "sep=;", if there is one.
  std::optional<char> takeSeparatorLine();

  /// Up to `count` rows whose quotes are sound.
  std::vector<std::vector<CsvCell>> sampleRows(const CsvDialect &dialect, size_t count) const;
};

/// Tells the decimal mark from cells that should hold numbers.
class DecimalEvidence {
public:
  void add(std::string_view cell);
  CsvNumbers conclude(char separator) const;

private:
  bool hasPoint = false, hasComma = false, hasGroups = false;
};

struct CsvLayout {
  CsvDialect dialect;
  CsvNumbers numbers;
  /// Whether strings that are not quoted lose the spaces around them.
  bool trims = false;

  /// The text of the header, and the names in it. Empty if there is none.
  std::string header;
  std::vector<std::string> names;
  /// For each field of the schema.
  std::vector<CsvPlaces> places;

  /// A row has from `leastWidth` to `width` cells, or `paddedWidth`, with the further ones empty.
  size_t leastWidth = 0, width = 0, paddedWidth = 0;
};

/// Leaves `head` after the header. `separator` is the one given or declared. Throws an Error that
/// names `path` if the table does not suit the schema.
CsvLayout findCsvLayout(CsvHead &head, const CsvOptions &options, std::optional<char> separator,
                        const std::string &path);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_LAYOUT_H
