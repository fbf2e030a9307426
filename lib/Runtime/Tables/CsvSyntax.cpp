#include "Tables/CsvSyntax.h"

#include "Tables/ByteFinder.h"

namespace pipec::runtime {
namespace {

bool isLineEnd(char c) { return c == '\n' || c == '\r'; }

/// Whether the quote at `place`, outside any quoted cell, opens one.
bool opensCell(std::string_view row, size_t place, char separator) {
  while (place > 0 && row[place - 1] == ' ' && separator != ' ')
    --place;
  return place == 0 || row[place - 1] == separator;
}

/// The place after a closing quote and the spaces that pad it.
size_t skipPadding(std::string_view row, size_t closing, char separator) {
  size_t place = closing + 1;
  while (place < row.size() && row[place] == ' ' && separator != ' ')
    ++place;
  return place;
}

/// The place of the quote that closes the cell just opened, or the size of the text. `visit` gets
/// the other places on the way.
template <typename Visitor>
size_t findClosingQuote(std::string_view text, ByteFinder &finder, const CsvDialect &dialect,
                        Visitor visit) {
  size_t place = finder.next();
  for (; place < text.size(); place = finder.next()) {
    if (text[place] == dialect.quote) {
      size_t escapes = 0;
      while (dialect.escape != kNoCharacter && text[place - escapes - 1] == dialect.escape)
        ++escapes;
      if (escapes % 2 == 0) {
        if (place + 1 == text.size() || text[place + 1] != dialect.quote)
          break;
        finder.next();
      }
    }
    visit(place);
  }
  return place;
}

} // namespace

std::optional<CsvRow> findCsvRow(std::string_view text, bool isAll, const CsvDialect &dialect,
                                 size_t maxBytes) {
  auto endAt = [&](size_t end, int64_t lines) -> std::optional<CsvRow> {
    bool mayGoOn = end == text.size() || (text[end] == '\r' && end + 1 == text.size());
    if (text.empty() || (mayGoOn && !isAll))
      return std::nullopt;
    size_t lineEnd = mayGoOn                                      ? text.size() - end
                     : text[end] == '\r' && text[end + 1] == '\n' ? 2
                                                                  : 1;
    return CsvRow{text.substr(0, end), end + lineEnd, lines};
  };

  ByteFinder finder(text, '\n', '\r', text.starts_with(dialect.comment) ? '\n' : dialect.quote);
  int64_t lines = 1;
  while (true) {
    size_t place = finder.next();
    if (place == text.size() || isLineEnd(text[place]))
      return endAt(place, lines);
    if (!opensCell(text, place, dialect.separator))
      continue;

    size_t firstLineEnd = text.size();
    int64_t lineEnds = 0;
    size_t closing = findClosingQuote(text, finder, dialect, [&](size_t inner) {
      if (!isLineEnd(text[inner]))
        return;
      firstLineEnd = std::min(firstLineEnd, inner);
      lineEnds += text[inner] == '\r' || text[inner - 1] != '\r';
    });
    size_t after = std::min(skipPadding(text, closing, dialect.separator), text.size());
    if (after > maxBytes && firstLineEnd < text.size())
      return endAt(firstLineEnd, lines);
    if (after == text.size() && !isAll)
      return std::nullopt;
    bool endsCell =
        after == text.size() || text[after] == dialect.separator || isLineEnd(text[after]);
    if (closing == text.size() || (lineEnds > 0 && !endsCell))
      return endAt(firstLineEnd, lines);
    lines += lineEnds;
  }
}

bool isBlankCsvRow(std::string_view row, const CsvDialect &dialect) {
  if (row.starts_with(dialect.comment))
    return true;
  constexpr char kDosEndOfFile = '\x1A';
  bool hasSeparator = false, hasQuotes = false;
  for (size_t i = 0; i < row.size(); ++i) {
    if (row[i] == dialect.separator) {
      hasSeparator = true;
    } else if (row[i] == dialect.quote && i + 1 < row.size() && row[i + 1] == dialect.quote &&
               opensCell(row, i, dialect.separator)) {
      hasQuotes = true;
      ++i;
    } else if (row[i] != ' ' && row[i] != '\t' && row[i] != kDosEndOfFile) {
      return false;
    }
  }
  // A lone "" is how a table of one column writes an empty cell.
  return hasSeparator || !hasQuotes;
}

bool isLabelledTotal(std::string_view row, const CsvDialect &dialect) {
  size_t quotes = row.starts_with(dialect.quote) ? 1 : 0;
  row.remove_prefix(quotes);
  if (!row.starts_with('T') && !row.starts_with('G'))
    return false;
  for (std::string_view label : {"Total", "TOTAL", "Totals", "Total:", "Grand Total"})
    if (size_t end = label.size() + quotes;
        row.starts_with(label) && end < row.size() && row[end] == dialect.separator)
      return true;
  return false;
}

QuoteFault splitCsvRow(std::string_view row, const CsvDialect &dialect,
                       std::vector<CsvCell> &cells) {
  cells.clear();
  ByteFinder finder(row, dialect.separator, dialect.quote, dialect.quote);
  for (size_t begin = 0; begin <= row.size() && cells.size() <= kMostCsvCells;) {
    size_t end = finder.next();
    if (end < row.size() && row[end] == dialect.quote && opensCell(row, end, dialect.separator)) {
      size_t opening = end;
      bool hasEscapes = dialect.escape != kNoCharacter;
      size_t closing = findClosingQuote(
          row, finder, dialect, [&](size_t inner) { hasEscapes |= row[inner] == dialect.quote; });
      end = finder.next();
      if (skipPadding(row, closing, dialect.separator) != end ||
          (end < row.size() && row[end] == dialect.quote)) {
        cells.push_back({row.substr(opening)});
        return closing == row.size() ? QuoteFault::Unclosed : QuoteFault::TextFollows;
      }
      cells.push_back({{row.data() + opening + 1, closing - opening - 1}, true, hasEscapes});
    } else {
      while (end < row.size() && row[end] != dialect.separator)
        end = finder.next();
      if (end > begin || dialect.separator != ' ')
        cells.emplace_back().text = {row.data() + begin, end - begin};
    }
    begin = end + 1;
  }
  return QuoteFault::None;
}

std::string_view unescapeCsvCell(const CsvCell &cell, const CsvDialect &dialect,
                                 std::string &storage) {
  if (!cell.hasEscapes)
    return cell.text;
  auto isSpecial = [&](char c) {
    return c == dialect.quote || (c == dialect.escape && c != kNoCharacter);
  };
  storage.clear();
  size_t begin = 0;
  ByteFinder finder(cell.text, dialect.quote, dialect.quote, dialect.escape);
  for (size_t place = finder.next(); place + 1 < cell.text.size(); place = finder.next()) {
    if (isSpecial(cell.text[place]) && isSpecial(cell.text[place + 1])) {
      storage += cell.text.substr(begin, place - begin);
      begin = finder.next();
    }
  }
  return storage += cell.text.substr(begin);
}

} // namespace pipec::runtime
