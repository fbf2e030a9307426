// Reads the lists that Python, NumPy, JSON and PostgreSQL write into one cell.

#ifndef PIPEC_RUNTIME_TABLES_CSV_LISTS_H
#define PIPEC_RUNTIME_TABLES_CSV_LISTS_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pipec::runtime {

/// Keeps its memory from one list to the next.
class CsvList {
public:
  enum class Items {
    Numbers,
    DecimalCommas, ///< Numbers, which a comma parts only within brackets.
    Strings,       ///< They need brackets, and only a comma ends one that is not quoted.
  };

  /// Takes `[1, 2]`, `[1 2]`, `(1, 2)`, `{1,2}`, `1 2`, `1|2`, `['a', "b"]` and nested lists.
  /// Returns what is wrong, or null.
  const char *parse(std::string_view text, Items expected);

  /// About the most memory that parsing takes, or zero if that is little.
  static int64_t scratchFor(std::string_view text);

  /// In row-major order, and valid while the text is.
  const std::vector<std::string_view> &items() const { return leaves; }
  const std::vector<int64_t> &shape() const { return extents; }
  bool hasQuotedItems() const { return hasQuotes; }

private:
  const char *parseItems(size_t depth, char closing);
  const char *parseQuoted();
  void parseBare();
  bool isGap(char c) const;

  std::string_view rest;
  Items kind = Items::Numbers;
  bool hasQuotes = false;
  /// How many lists enclose an item, or 0 before the first.
  size_t itemDepth = 0;
  std::vector<std::string_view> leaves;
  std::vector<int64_t> extents;
  /// Has room for all quoted items, so that it never moves.
  std::string unescaped;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_LISTS_H
