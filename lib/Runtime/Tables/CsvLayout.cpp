// The schema guides the search: the header is the line, and the separator the character, under
// which most of its fields are named. So titles and odd dialects need no statistics.

#include "Tables/CsvLayout.h"

#include "Core/Messages.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kMostTitleLines = 100;
/// Rows as wide as the header that may stand above it, such as the names of groups of columns.
constexpr size_t kMostHeadingRows = 2;
constexpr size_t kRowsForWidth = 10;
constexpr size_t kRowsForSpelling = 200;

using Rows = std::vector<std::vector<CsvCell>>;

std::optional<std::string_view> takeAnyRow(CsvHead &head, const CsvDialect &dialect) {
  std::optional<CsvRow> row = findCsvRow(head.text, head.isAll, dialect);
  if (!row)
    return std::nullopt;
  head.text.remove_prefix(row->size);
  head.line += row->lines;
  return row->text;
}

CsvDialect withSeparator(CsvDialect dialect, char separator) {
  dialect.separator = separator;
  return dialect;
}

/// Without the empty cells at its end.
size_t filledWidth(const std::vector<CsvCell> &cells) {
  size_t width = cells.size();
  while (width > 0 && trimSpace(cells[width - 1].text).empty())
    --width;
  return width;
}

size_t countFitting(const Rows &rows, size_t leastWidth, size_t width) {
  return std::ranges::count_if(rows, [&](const std::vector<CsvCell> &cells) {
    return cells.size() >= leastWidth && filledWidth(cells) <= width;
  });
}

/// A row that may be the header.
struct Candidate {
  CsvLayout layout;
  ColumnMatch match;
  int64_t line = 0;
  CsvHead rest;
  /// Whether it has several columns, and so have most of the next rows.
  bool headsTable = false;
  /// An earlier line that names as many fields, or 0.
  int64_t rivalLine = 0;

  std::pair<size_t, bool> rank() const { return {match.found, headsTable}; }
};

std::optional<Candidate> tryHeader(CsvHead head, const CsvOptions &options, char separator) {
  Candidate header{.layout = {.dialect = withSeparator(options.dialect, separator)},
                   .line = head.line};
  CsvLayout &layout = header.layout;
  std::optional<std::string_view> row = takeAnyRow(head, layout.dialect);
  std::vector<CsvCell> cells;
  if (!row || isBlankCsvRow(*row, layout.dialect) ||
      splitCsvRow(*row, layout.dialect, cells) != QuoteFault::None)
    return std::nullopt;
  if (cells.size() > kMostCsvCells)
    return std::nullopt;
  if (separator == ' ' && cells.size() > 1 && cells[0].text == "#")
    cells.erase(cells.begin());
  layout.header = *row;
  layout.names = nameColumns(cells, options);
  layout.leastWidth = filledWidth(cells);
  layout.width = cells.size();
  header.match = matchColumns(layout.names, options.schema);
  header.rest = head;
  if (header.match.found > 0 && cells.size() > 1) {
    Rows rows = head.sampleRows(layout.dialect, kRowsForWidth);
    header.headsTable = 2 * countFitting(rows, layout.leastWidth, layout.width) >= rows.size();
  }
  return header;
}

std::optional<Candidate> findHeader(CsvHead head, const CsvOptions &options,
                                    std::string_view separators) {
  size_t fields = options.schema.fields.size();
  std::optional<Candidate> best;
  int64_t end = head.line + kMostTitleLines;
  do {
    std::string_view line = CsvHead(head).takeLine().value_or("");
    if (std::ranges::any_of(separators, [&](char c) { return isBlankCsvRow(line, {c}); }))
      continue;
    for (char separator : separators) {
      std::optional<Candidate> header = tryHeader(head, options, separator);
      // Any sentence has spaces, so they must explain the whole schema.
      if (!header || (separator == ' ' && separators.size() > 1 &&
                      !(header->headsTable && header->match.found == fields && fields > 1)))
        continue;
      if (best && best->match.found > 0 && best->match.found == header->match.found &&
          best->line != header->line)
        header->rivalLine = best->line;
      // Where none matches, the widest is the one to show in the error.
      if (!best || header->rank() > best->rank() ||
          (best->match.found == 0 && separator != ' ' && header->line == best->line &&
           header->layout.width > best->layout.width))
        best = std::move(header);
      if (best->rank() == std::pair(fields, true))
        return best;
    }
  } while (!(best && options.skipRows) && head.takeLine() && head.line < end);
  return best;
}

size_t countFullRowsAbove(CsvHead head, const Candidate &header) {
  head.text.remove_suffix(header.rest.text.size());
  head.isAll = true;
  Rows rows = head.sampleRows(header.layout.dialect, kMostTitleLines);
  if (!rows.empty())
    rows.pop_back();
  return std::ranges::count_if(rows, [&](const std::vector<CsvCell> &cells) {
    return filledWidth(cells) >= header.layout.leastWidth && !cells[0].text.starts_with('#');
  });
}

/// What to try when a header lacks a field.
std::string adviseOnHeader(const Candidate &header) {
  const std::string &text = header.layout.header;
  if (text.starts_with("\xD0\xCF\x11\xE0"))
    return "the file is a workbook; save the table in it as CSV";
  if (text.starts_with("PAR1"))
    return "the file is Parquet; convert it to CSV or JSON Lines";
  if (text.find('\0') != std::string::npos)
    return "the file is binary, or UTF-16 without a byte order mark; save it as UTF-8";
  if (text.starts_with('{'))
    return "for JSON Lines, use jsonl()";
  if (header.match.found > 0)
    return "correct the name, or give the field a default";
  return "correct the names, or pass `header = false`, `separator`, `skip_rows` or `encoding`";
}

CsvLayout layOutByHeader(CsvHead &head, const CsvOptions &options, std::string_view separators,
                         const std::string &path) {
  std::optional<Candidate> header = findHeader(head, options, separators);
  if (!header)
    throw dataError("'{}' has no header at line {}: it starts with {}; check `quote` and "
                    "`skip_rows`",
                    path, head.line, quoteData(head.text));
  CsvLayout &layout = header->layout;
  if (header->match.fault)
    throw dataError("line {} of '{}': the header {}", header->line, path, *header->match.fault);
  std::vector<std::string> absent, present;
  for (size_t i = 0; i < options.schema.fields.size(); ++i) {
    const SchemaField &field = options.schema.fields[i];
    if (header->match.places[i].empty() && (!field.fallback || header->match.found == 0))
      absent.push_back(field.name);
  }
  if (!absent.empty()) {
    std::ranges::transform(layout.names, std::back_inserter(present), escapeData);
    throw dataError("line {} of '{}': the header has no column for {}; it has {}; {}", header->line,
                    path, quotedList(absent), quotedList(present), adviseOnHeader(*header));
  }
  if (header->rivalLine != 0)
    throw dataError("lines {} and {} of '{}' could each be the header; pass `skip_rows = {}` or "
                    "`skip_rows = {}`",
                    header->rivalLine, header->line, path, header->rivalLine - 1, header->line - 1);
  if (!options.skipRows && countFullRowsAbove(head, *header) > kMostHeadingRows)
    throw dataError("line {} of '{}' has the names of the fields, but what is above it looks like "
                    "data; pass `skip_rows = {}` if it is the header",
                    header->line, path, header->line - 1);
  if (layout.width == 1 && separators.size() > 1)
    layout.dialect.separator = kNoCharacter;
  layout.places = std::move(header->match.places);
  head = header->rest;
  return std::move(layout);
}

CsvLayout layOutInOrder(const CsvHead &head, const CsvOptions &options, std::string_view separators,
                        const std::string &path) {
  const std::vector<SchemaField> &fields = options.schema.fields;
  int64_t spread = 0;
  for (const SchemaField &field : fields)
    spread = saturatingSum(spread, spreadWidth(field.type));

  // Rows that have just the right width count first, then those whose last cells are empty.
  CsvLayout layout{.dialect = withSeparator(options.dialect, separators[0]),
                   .width = fields.size()};
  size_t bestScore = 0;
  std::optional<char> rival;
  for (char separator : separators) {
    CsvDialect dialect = withSeparator(options.dialect, separator);
    Rows rows = head.sampleRows(dialect, kRowsForSpelling);
    for (size_t width : {fields.size(), static_cast<size_t>(spread)}) {
      size_t score = countFitting(rows, width, width);
      if (score > 0 && score == bestScore && width > 1 && layout.width > 1 && separator != ' ' &&
          separator != layout.dialect.separator)
        rival = separator;
      // A table of one column would fit any separator that it lacks.
      if (score <= bestScore || (width == 1 && separator != separators[0]) ||
          (separator == ' ' && separator != separators[0] &&
           (bestScore > 0 || score < rows.size())))
        continue;
      bestScore = score;
      rival.reset();
      layout.dialect = dialect;
      layout.width = width;
    }
  }
  if (rival)
    throw dataError("the rows of '{}' fit the schema with {} or with {} between their cells; pass "
                    "`separator`",
                    path, quoteData({&layout.dialect.separator, 1}), quoteData({&*rival, 1}));
  layout.leastWidth = layout.width;
  size_t column = 0;
  for (const SchemaField &field : fields) {
    CsvPlaces &places =
        layout.places.emplace_back(layout.width == fields.size() ? 1 : spreadWidth(field.type));
    std::iota(places.begin(), places.end(), column);
    column += places.size();
  }

  std::optional<Candidate> header = tryHeader(head, options, layout.dialect.separator);
  if (header && header->match.found == fields.size() && fields.size() > 1 && !options.skipRows)
    throw dataError("line {} of '{}' has the names of the fields; drop `header = false`, or pass "
                    "`skip_rows = 0` if it is data",
                    head.line, path);
  return layout;
}

/// Whether a space follows every separator, as in "a, b".
bool isPadded(const Rows &rows) {
  bool hasPadding = false;
  for (const std::vector<CsvCell> &cells : rows) {
    for (size_t i = 1; i < cells.size(); ++i) {
      if (cells[i].isQuoted || cells[i].text.empty())
        continue;
      if (cells[i].text[0] != ' ')
        return false;
      hasPadding = true;
    }
  }
  return hasPadding;
}

CsvNumbers detectNumbers(const Rows &rows, const CsvLayout &layout, const RecordSchema &schema) {
  DecimalEvidence evidence;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const Type &type = schema.fields[i].type;
    if (type.scalar == ScalarType::String || (type.isTensor && layout.places[i].size() == 1))
      continue;
    for (const std::vector<CsvCell> &cells : rows)
      for (size_t place : layout.places[i])
        if (place < cells.size())
          evidence.add(cells[place].text);
  }
  return evidence.conclude(layout.dialect.separator);
}

} // namespace

std::optional<std::string_view> CsvHead::takeLine() {
  return takeAnyRow(*this, {.quote = kNoCharacter});
}

std::optional<std::string_view> CsvHead::takeRow(const CsvDialect &dialect) {
  std::optional<std::string_view> row = takeAnyRow(*this, dialect);
  while (row && isBlankCsvRow(*row, dialect))
    row = takeAnyRow(*this, dialect);
  return row;
}

std::optional<char> CsvHead::takeSeparatorLine() {
  CsvHead rest = *this;
  std::string_view first = rest.takeLine().value_or("");
  if (first.size() == 7 && first.starts_with('"') && first.ends_with('"'))
    first = first.substr(1, 5);
  if (first.size() < 5 || looseName(first.substr(0, 4)) != "sep=" ||
      !isBlankCsvRow(first.substr(4), {.separator = first[4]}))
    return std::nullopt;
  *this = rest;
  return first[4];
}

Rows CsvHead::sampleRows(const CsvDialect &dialect, size_t count) const {
  Rows rows;
  CsvHead rest = *this;
  std::vector<CsvCell> cells;
  for (std::optional<std::string_view> row; rows.size() < count && (row = rest.takeRow(dialect));)
    if (splitCsvRow(*row, dialect, cells) == QuoteFault::None)
      rows.push_back(cells);
  return rows;
}

void DecimalEvidence::add(std::string_view cell) {
  if (hasPoint && cell.find(',') == std::string_view::npos)
    return;
  std::optional<char> mark = provenDecimalMark(cell);
  hasPoint |= mark == '.';
  hasComma |= mark == ',';
  hasGroups |= mark && cell.find(mark == '.' ? ',' : '.') != std::string_view::npos;
}

CsvNumbers DecimalEvidence::conclude(char separator) const {
  using enum CsvNumbers::Basis;
  if (hasPoint != hasComma)
    return {hasPoint ? '.' : ',', hasGroups ? Given : Detected};
  // Spreadsheets write semicolons where the decimal mark is a comma.
  return {'.', hasComma || separator == ';' ? Unknown : Assumed};
}

CsvLayout findCsvLayout(CsvHead &head, const CsvOptions &options, std::optional<char> separator,
                        const std::string &path) {
  std::string_view separators = separator ? std::string_view(&*separator, 1) : kCsvSeparators;
  std::string_view first = CsvHead(head).takeLine().value_or("");
  if (options.hasHeader && std::ranges::any_of(separators, [&](char c) {
        return c != ' ' && std::cmp_greater_equal(std::ranges::count(first, c), kMostCsvCells);
      }))
    throw dataError("line {} of '{}' has more than the limit of {} cells", head.line, path,
                    kMostCsvCells);
  CsvLayout layout = options.hasHeader ? layOutByHeader(head, options, separators, path)
                                       : layOutInOrder(head, options, separators, path);
  Rows rows = head.sampleRows(layout.dialect, kRowsForSpelling);
  layout.paddedWidth = rows.empty() ? 0 : rows.front().size();
  layout.numbers = options.decimal ? CsvNumbers{*options.decimal, CsvNumbers::Basis::Given}
                                   : detectNumbers(rows, layout, options.schema);
  if (options.hasHeader)
    splitCsvRow(layout.header, layout.dialect, rows.emplace_back());
  layout.trims = options.trim.value_or(isPadded(rows));
  return layout;
}

} // namespace pipec::runtime
