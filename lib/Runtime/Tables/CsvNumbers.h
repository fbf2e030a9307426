// Reads numbers as spreadsheets write them: with decimal commas, and with groups of thousands.

#ifndef PIPEC_RUNTIME_TABLES_CSV_NUMBERS_H
#define PIPEC_RUNTIME_TABLES_CSV_NUMBERS_H

#include "Parsers/Scalars.h"

#include <optional>

namespace pipec::runtime {

/// Whether a cell is empty, or says that there is no value, as "NA" and "null" do.
bool meansMissing(std::string_view cell);

/// The decimal mark without which `cell` would be no number, if there is one.
std::optional<char> provenDecimalMark(std::string_view cell);

/// Settles "1,234" and "1.234", which are numbers under either mark.
struct CsvNumbers {
  enum class Basis {
    Unknown,  ///< Both are errors.
    Assumed,  ///< A point makes a fraction, unless an integer is wanted.
    Detected, ///< `mark` makes a fraction, and the other is an error.
    Given,    ///< `mark` makes a fraction, and the other groups thousands. A "1,234.5" proves this.
  };

  char mark = '.';
  Basis basis = Basis::Assumed;

  /// The usual spellings, quickly. `type` is no string.
  bool parsePlain(ScalarType type, std::string_view text, std::byte *cell) const {
    if (basis == Basis::Unknown && text.find('.') != std::string_view::npos)
      return false;
    return parseScalar(type, text, cell, mark) == Parsed::Fine;
  }

  /// All spellings. Returns what is wrong.
  std::optional<std::string> parse(ScalarType type, std::string_view text, std::byte *cell) const;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_NUMBERS_H
