// Finds a table's dialect and header with no schema to go by, and then the types of its columns.

#include "Inspect/Findings.h"
#include "Tables/CellDecoder.h"
#include "Tables/CsvLayout.h"
#include "Tables/CsvLists.h"
#include "pipec/Support/Numerals.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace pipec::runtime {
namespace {

using enum ScalarType;
using Row = std::vector<CsvCell>;
using Rows = std::vector<Row>;

constexpr size_t kRowsForDialect = 200;
/// This many columns of one kind, such as pixel0 to pixel783, become one tensor.
constexpr size_t kLeastSpread = 16;

/// The narrowest type that keeps what a cell says.
ScalarType typeOf(std::string_view cell, const CsvNumbers &numbers) {
  cell = trimSpace(cell);
  double value = 0;
  auto *target = reinterpret_cast<std::byte *>(&value);
  if (!cell.empty() &&
      cell.find_first_not_of("0123456789", cell[0] == '-') == std::string_view::npos)
    // Leading zeros and excess digits mark a code.
    return (cell[0] != '0' || cell.size() == 1) && numbers.parsePlain(I64, cell, target) ? I64
                                                                                         : String;
  if (!numbers.parse(F64, cell, target))
    return floatTypeFor(value);
  return cell.size() >= 4 && numbers.parsePlain(Bool, cell, target) ? Bool : String;
}

bool isNumber(std::string_view cell) {
  double value = 0;
  auto *target = reinterpret_cast<std::byte *>(&value);
  return !CsvNumbers{'.', CsvNumbers::Basis::Detected}.parse(F64, cell, target) ||
         !CsvNumbers{',', CsvNumbers::Basis::Detected}.parse(F64, cell, target);
}

bool isNumeric(const CsvCell &cell) { return meansMissing(cell.text) || isNumber(cell.text); }

struct Grid {
  CsvDialect dialect;
  size_t width = 0;
  /// How many of the first rows have that width.
  size_t rows = 0;
};

/// The dialect under which most rows have one width. A tie goes to the separator that is least
/// likely to be part of a cell.
std::optional<Grid> findGrid(const CsvHead &head, std::string_view separators) {
  std::optional<Grid> best;
  for (char separator : separators) {
    for (CsvDialect dialect : {CsvDialect{separator}, CsvDialect{separator, '"', '\\'},
                               CsvDialect{separator, kNoCharacter}}) {
      if (dialect.quote == kNoCharacter && separator != '\t')
        continue;
      std::map<size_t, size_t> widths;
      size_t seen = 0;
      Row cells;
      CsvHead rest = head;
      for (std::optional<std::string_view> row;
           seen < kRowsForDialect && (row = rest.takeRow(dialect));) {
        ++seen;
        if (splitCsvRow(*row, dialect, cells) == QuoteFault::None &&
            (separator != ' ' || seen == 1 || std::ranges::all_of(cells, isNumeric)))
          ++widths[cells.size()];
      }
      for (auto [width, count] : widths)
        if (width > 1 && count > 1 && (seen - count) <= std::min(count, 3 + seen / 10) &&
            (!best || count > best->rows))
          best = {dialect, width, count};
    }
  }
  return best;
}

/// A header has no numbers, or has a word above a column of them, or counts from 0 as pandas does.
bool hasHeader(const Rows &rows) {
  const Row &first = rows.front();
  bool hasNumber = false, counts = first.size() > 1;
  size_t start = first[0].text.empty() ? 1 : 0;
  for (size_t column = 0; column < first.size(); ++column) {
    std::string_view name = trimSpace(first[column].text);
    counts &= column < start || name == std::to_string(column - start);
    hasNumber |= isNumber(name);
    auto body = std::span(rows).subspan(1);
    if (!isNumeric(first[column]) &&
        std::ranges::any_of(body, [&](const Row &row) { return isNumber(row[column].text); }) &&
        std::ranges::all_of(body, [&](const Row &row) { return isNumeric(row[column]); }))
      return true;
  }
  return counts || !hasNumber;
}

struct Table {
  CsvOptions options;
  CsvNumbers numbers;
  Rows rows;
  std::vector<std::string> names;

  /// Adds the cells of a column as scalars or lists.
  void addValues(size_t column, FieldEvidence &field) const {
    CsvList list;
    std::string storage;
    for (const Row &row : rows) {
      std::string_view text = trimSpace(unescapeCsvCell(row[column], options.dialect, storage));
      if (meansMissing(text))
        continue;
      ScalarType scalar = typeOf(text, numbers);
      bool hasBrackets = text.starts_with('[') || text.starts_with('(');
      bool isList = scalar == String && !list.parse(text, CsvList::Items::Numbers) &&
                    (hasBrackets || list.items().size() >= kLeastSpread) &&
                    !(text.starts_with('(') && list.items().size() == 1);
      if (!isList) {
        field.addShape();
        field.addScalar(scalar);
        continue;
      }
      field.addShape(list.shape());
      for (std::string_view item : list.items()) {
        scalar = list.hasQuotedItems() ? String : typeOf(item, {'.', CsvNumbers::Basis::Given});
        field.addScalar(scalar);
        if (scalar == String && (!list.hasQuotedItems() || !hasBrackets))
          field.obstacle = "it is text";
      }
    }
  }

  /// Whatever has no other type is a string.
  FieldEvidence inferColumn(size_t column) const {
    FieldEvidence field;
    addValues(column, field);
    if (std::optional<Type> type = field.type(); type && (type->isTensor || type->scalar != String))
      return field;
    FieldEvidence text;
    text.addShape();
    text.addScalar(String);
    text.count = std::ssize(rows);
    auto isNumeral = [&](const Row &row) { return isNumeric(row[column]); };
    auto odd = std::ranges::find_if_not(rows, isNumeral);
    if (field.count == 0)
      text.remark = "no values";
    else if (odd == rows.end())
      text.remark = "digits, but codes or ambiguous as numbers; see `decimal`";
    else if (10 * std::ranges::count_if(
                      rows, [&](const Row &row) { return isNumber(row[column].text); }) >=
             9 * text.count)
      text.remark =
          fmt::format("mostly numbers, but also {}; see `na`", quoteData((*odd)[column].text));
    return text;
  }

  /// Columns that could be one tensor have the same stem.
  std::string stemOf(size_t column, const FieldEvidence &field) const {
    std::optional<Type> type = field.type();
    if (type->isTensor || type->scalar == String || type->scalar == Bool)
      return {};
    if (!options.hasHeader)
      return type->scalar == I64 ? "integers" : "floats";
    std::string_view name = names[column];
    size_t size = name.find_last_not_of("0123456789") + 1;
    return size == name.size()
               ? ""
               : std::string(name.substr(0, name.find_last_not_of("_-. ", size - 1) + 1));
  }

  FieldEvidence infer() const {
    std::vector<FieldEvidence> columns;
    std::vector<std::string> stems;
    stems.reserve(names.size());
    for (size_t column = 0; column < names.size(); ++column)
      stems.push_back(stemOf(column, columns.emplace_back(inferColumn(column))));
    // Without a header, either all fixed shapes are spread or none is.
    bool hasLists =
        std::ranges::any_of(columns, [](const auto &field) { return field.type()->isTensor; });

    FieldEvidence record;
    record.count = std::ssize(rows);
    for (size_t begin = 0, end = 1; begin < columns.size(); begin = end++) {
      const std::string &stem = stems[begin];
      while (!stem.empty() && end < columns.size() && stems[end] == stem)
        ++end;
      auto sharesStem = [&](const std::string &name) {
        return looseName(name).starts_with(looseName(stem));
      };
      bool spreads = end - begin >= kLeastSpread &&
                     (options.hasHeader
                          ? std::cmp_equal(std::ranges::count_if(names, sharesStem), end - begin) &&
                                stem.find_last_not_of("0123456789") + 1 == stem.size()
                          : !hasLists);
      if (!spreads) {
        for (size_t column = begin; column < end; ++column) {
          columns[column].name = names[column];
          record.members.push_back(std::move(columns[column]));
        }
        continue;
      }
      FieldEvidence &tensor = record.members.emplace_back();
      tensor.name = options.hasHeader ? stem : names[begin];
      tensor.addShape(std::array{static_cast<int64_t>(end - begin)});
      tensor.count = record.count;
      for (size_t column = begin; column < end; ++column) {
        tensor.addScalar(columns[column].type()->scalar);
        tensor.count = std::min(tensor.count, columns[column].count);
      }
      tensor.remark = fmt::format("columns {} to {}", begin + 1, end);
    }
    return record;
  }
};

size_t countFilled(const Row &row) {
  return std::ranges::count_if(row,
                               [](const CsvCell &cell) { return !trimSpace(cell.text).empty(); });
}

/// Passes over titles: rows of another width, and rows that are much emptier than the next.
bool skipTitles(CsvHead &head, const Grid &grid) {
  bool hasTitle = false;
  for (Row cells;; hasTitle = true) {
    CsvHead rest = head;
    std::optional<std::string_view> row = rest.takeRow(grid.dialect);
    if (!row)
      return hasTitle;
    splitCsvRow(*row, grid.dialect, cells);
    Rows next = rest.sampleRows(grid.dialect, 1);
    bool isSparse = !next.empty() && countFilled(next[0]) == grid.width &&
                    2 * countFilled(cells) <= grid.width && !cells[0].text.empty() &&
                    std::ranges::none_of(next[0], isNumeric);
    if (cells.size() == grid.width && !isSparse)
      return hasTitle;
    head = rest;
  }
}

bool isDecodable(const Rows &rows) {
  CellDecoder decoder("");
  return std::ranges::all_of(rows, [&](const Row &row) {
    return std::ranges::all_of(
        row, [&](const CsvCell &cell) { return decoder.decode(cell.text).has_value(); });
  });
}

} // namespace

std::optional<Findings> findCsv(Sample sample) {
  CsvHead head{sample.bytes, sample.isAll};
  std::optional<char> declared = head.takeSeparatorLine();
  std::optional<Grid> found = findGrid(head, declared ? std::string_view(&*declared, 1) : "\t;|, ");
  Grid grid = found.value_or(Grid{{kNoCharacter}, 1});
  bool hasTitle = skipTitles(head, grid);
  int64_t firstLine = head.line, misfits = 0;

  Table table{.options = {.dialect = grid.dialect}};
  Row cells;
  bool endsWithTotals = false;
  for (std::optional<std::string_view> row;
       std::ssize(table.rows) <= kSampleRecords && (row = head.takeRow(grid.dialect));) {
    if (head.isAll && isLabelledTotal(*row, grid.dialect) && !CsvHead(head).takeRow(grid.dialect))
      endsWithTotals = true;
    else if (splitCsvRow(*row, grid.dialect, cells) == QuoteFault::None &&
             cells.size() == grid.width)
      table.rows.push_back(cells);
    else
      ++misfits;
  }
  // One column is a table only if it has numbers.
  if (table.rows.empty() ||
      (!found &&
       (table.rows.size() < 2 || !std::all_of(table.rows.begin() + 1, table.rows.end(),
                                              [](const Row &row) { return isNumeric(row[0]); }))))
    return std::nullopt;

  Findings findings{.format = "CSV", .source = "csv", .arguments = ", SCHEMA"};
  auto pass = [&](std::string_view option, const auto &value) {
    findings.arguments += fmt::format(", {} = {}", option, value);
  };
  auto spell = [](char c) { return spellString({&c, c == kNoCharacter ? 0U : 1U}); };
  if (!isDecodable(table.rows)) {
    pass("encoding", spellString(table.options.encoding = "bytes"));
    findings.notes.emplace_back("its text is not UTF-8: name its encoding in place of \"bytes\"");
  }
  size_t width = grid.width;
  while (width > 1 && std::ranges::all_of(table.rows, [&](const Row &row) {
           return trimSpace(row[width - 1].text).empty();
         }))
    --width;
  table.options.hasHeader = hasHeader(table.rows);
  if (table.options.hasHeader) {
    table.names = nameColumns(std::span(table.rows[0]).first(width), table.options);
    table.rows.erase(table.rows.begin());
  } else {
    pass("header", false);
    for (size_t column = 0; column < width; ++column)
      table.names.push_back(fmt::format("column{}", column + 1));
  }
  if (grid.dialect.separator != ',')
    pass("separator", spell(grid.dialect.separator));
  if (grid.dialect.quote != '"')
    pass("quote", spell(grid.dialect.quote));
  if (grid.dialect.escape != kNoCharacter)
    pass("escape", spell(grid.dialect.escape));
  if (endsWithTotals)
    pass("skip_totals", true);
  if (hasTitle)
    pass("skip_rows", firstLine - 1);

  DecimalEvidence evidence;
  for (size_t column = 0; column < width; ++column)
    if (std::ranges::all_of(table.rows, [&](const Row &row) { return isNumeric(row[column]); }))
      for (const Row &row : table.rows)
        evidence.add(row[column].text);
  table.numbers = evidence.conclude(grid.dialect.separator);
  if (table.numbers.basis >= CsvNumbers::Basis::Detected &&
      (table.numbers.mark == ',' || grid.dialect.separator == ';')) {
    table.numbers.basis = CsvNumbers::Basis::Given;
    pass("decimal", spell(table.numbers.mark));
  }

  if (misfits > 0) {
    findings.notes.push_back(
        fmt::format("{} of these cannot be split into {}", misfits, withNoun(grid.width, "cell")));
    findings.operators = ".ignore_errors()";
  }
  findings.sample = describeSample(std::ssize(table.rows) + misfits, "row",
                                   head.isAll && !head.takeRow(grid.dialect));
  findings.schema = spellSchema(table.infer());
  return findings;
}

} // namespace pipec::runtime
