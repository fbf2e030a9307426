// Joining tables with `cat` repeats their header, which is not data.

#ifndef PIPEC_RUNTIME_TABLES_REPEATED_HEADER_H
#define PIPEC_RUNTIME_TABLES_REPEATED_HEADER_H

#include "Tables/CsvLayout.h"

#include <bitset>

namespace pipec::runtime {

class RepeatedHeader {
public:
  enum class Match { None, SameOrder, OtherOrder };

  explicit RepeatedHeader(const CsvLayout &layout);

  /// Whether a row has the header's names, however they are quoted, spaced and cased.
  Match match(std::string_view row) const;

private:
  static constexpr size_t kSketches = 1 << 16;

  size_t sketchFirstCell(std::string_view row) const;
  std::vector<std::string> namesIn(std::string_view row) const;

  const CsvLayout &layout;
  /// Empty if the header could be mistaken for data.
  std::vector<std::string> names, sortedNames;
  /// Of each name. Nearly every row is ruled out by its first bytes.
  std::bitset<kSketches> sketches;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_REPEATED_HEADER_H
