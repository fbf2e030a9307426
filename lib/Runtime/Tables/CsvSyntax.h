// Finds the rows of CSV text and the cells of a row, as in RFC 4180.

#ifndef PIPEC_RUNTIME_TABLES_CSV_SYNTAX_H
#define PIPEC_RUNTIME_TABLES_CSV_SYNTAX_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pipec::runtime {

/// Stands for a character that a dialect lacks: no row has a line feed outside quotes.
constexpr char kNoCharacter = '\n';

struct CsvDialect {
  /// A space stands for any run of spaces.
  char separator = ',';
  /// Opens a cell only as its first character after any spaces. Elsewhere it is text.
  char quote = '"';
  /// Within quotes, makes text of a quote or an escape that follows it.
  char escape = kNoCharacter;
  /// Starts a line that is skipped.
  char comment = kNoCharacter;
};

struct CsvRow {
  /// Without its line end.
  std::string_view text;
  /// With it.
  size_t size = 0;
  /// More than one where a quoted cell has line ends.
  int64_t lines = 1;
};

/// The row that starts `text`, or nothing if that depends on what follows, which `isAll` rules out.
///
/// A quote that is not closed within `maxBytes`, or is closed in the middle of a later line's cell,
/// is taken for a stray one. Its row then ends with its line, so that it costs no other row.
std::optional<CsvRow> findCsvRow(std::string_view text, bool isAll, const CsvDialect &dialect,
                                 size_t maxBytes = SIZE_MAX);

/// Whether a row is a comment, or holds only spaces, or only separators between empty cells.
bool isBlankCsvRow(std::string_view row, const CsvDialect &dialect);

/// Whether the first of a row's several cells is "Total" or the like.
bool isLabelledTotal(std::string_view row, const CsvDialect &dialect);

struct CsvCell {
  /// Without the quotes around it.
  std::string_view text;
  bool isQuoted = false;
  /// Whether `text` needs `unescapeCsvCell`.
  bool hasEscapes = false;
};

enum class QuoteFault { None, Unclosed, TextFollows };

constexpr size_t kMostCsvCells = 1 << 20;

/// Replaces `cells`, and stops at one more than `kMostCsvCells`. After a fault, the last of them is
/// the rest of the row from its opening quote.
QuoteFault splitCsvRow(std::string_view row, const CsvDialect &dialect,
                       std::vector<CsvCell> &cells);

/// The text that a cell stands for, which may lie in `storage`.
std::string_view unescapeCsvCell(const CsvCell &cell, const CsvDialect &dialect,
                                 std::string &storage);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_SYNTAX_H
