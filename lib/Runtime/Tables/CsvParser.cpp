// Every row is split in full, so that its quotes and its width are checked whichever fields are
// used. Only the cells of those are converted.

#include "Tables/CsvParser.h"

#include "Core/Messages.h"
#include "Tables/CellDecoder.h"
#include "Tables/CsvLists.h"
#include "Tables/ShortNumbers.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

/// What is wrong with one row.
struct RowFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The shape in which a list fills `type`. A flat list fills any shape of its size.
bool fitShape(const CsvList &list, const Type &type, std::vector<int64_t> &shape) {
  shape = type.shape;
  if (list.shape().size() == shape.size()) {
    shape = list.shape();
  } else if (list.shape().size() == 1) {
    int64_t fixed = 1;
    for (int64_t extent : shape)
      fixed = extent == kDynamic ? fixed : saturatingProduct(fixed, extent);
    int64_t count = list.shape()[0];
    if (auto open = std::ranges::find(shape, kDynamic); open != shape.end())
      *open = fixed == 0 ? 0 : count / fixed;
    if (count > 0 && std::ranges::count(shape, kDynamic) > 0)
      return false;
    std::ranges::replace(shape, kDynamic, 0);
    return type.denseBytes(shape) == count * static_cast<int64_t>(scalarSize(type.scalar));
  } else {
    return false;
  }
  return std::ranges::equal(shape, type.shape, [](int64_t given, int64_t wanted) {
    return wanted == kDynamic || given == wanted;
  });
}

} // namespace

/// The state of one run.
class CsvParser::Reading {
public:
  Reading(const CsvParser &parser, Arena &arena)
      : targets(parser.targets), options(*parser.options), layout(parser.table), arena(arena),
        decoder(options.encoding) {}

  void readRow(std::string_view text, std::span<std::byte *const> columns, int64_t row) {
    if (QuoteFault fault = splitCsvRow(text, layout.dialect, cells); fault != QuoteFault::None)
      failQuote(fault, text);
    if (cells.size() != layout.width)
      fitWidth(text);
    for (size_t i = 0; i < targets.size(); ++i) {
      const Target &target = targets[i];
      std::byte *cell = columns[i] + row * target.cellSize;
      switch (target.form) {
      case Target::Form::Number:
        if (!readNumber(target, target.places[0], cell))
          storeDefault(target, target.places[0], cell);
        break;
      case Target::Form::String:
        if (!readString(target, target.places[0], cell))
          storeDefault(target, target.places[0], cell);
        break;
      case Target::Form::List:
        readList(target, cell);
        break;
      case Target::Form::Spread:
        readSpread(target, cell);
        break;
      case Target::Form::Absent:
        target.field->storeDefault(cell);
      }
    }
  }

  bool hasGuessed() const { return decoder.hasGuessed(); }

private:
  [[noreturn]] void fail(size_t place, const std::string &fault) const {
    if (place < layout.names.size())
      throw RowFault(fmt::format("in column {}, {}", quoteData(layout.names[place]), fault));
    throw RowFault(fmt::format("in column {}, {}", place + 1, fault));
  }

  [[noreturn]] void failQuote(QuoteFault fault, std::string_view row) const {
    std::string_view rest = cells.back().text;
    std::string_view before = row.substr(0, row.size() - rest.size());
    int64_t lines = std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
    bool hasBackslash =
        rest.find(std::string{'\\', layout.dialect.quote}) != std::string_view::npos;
    fail(cells.size() - 1,
         fmt::format("the quote that opens {}{} is {}; {}", quoteData(rest),
                     lines > 0 ? fmt::format(", on line {} of the row,", lines + 1) : "",
                     fault == QuoteFault::Unclosed
                         ? "not closed at the end of a cell, within --max-line"
                         : "closed before the end of the cell",
                     hasBackslash && layout.dialect.escape == kNoCharacter
                         ? R"(if a backslash escapes quotes, pass `escape = "\\"`)"
                         : R"(if quotes are plain text in this file, pass `quote = ""`)"));
  }

  void fitWidth(std::string_view row) {
    size_t count = cells.size();
    if (count > kMostCsvCells)
      throw RowFault(fmt::format("the row has more than the limit of {} cells", kMostCsvCells));
    bool losesText = count > layout.width &&
                     std::any_of(cells.begin() + layout.width, cells.end(),
                                 [](const CsvCell &cell) { return !trimSpace(cell.text).empty(); });
    bool isExpected =
        count > layout.width ? count == layout.paddedWidth : count >= layout.leastWidth;
    if (!losesText && (isExpected || options.isRagged))
      return cells.resize(layout.width);
    const char *advice =
        row.starts_with('#') ? "if it is a comment, pass `comment = \"#\"`"
        : losesText ? "a cell that holds the separator needs quotes; else check `separator`"
        : options.hasHeader
            ? "if rows differ only in empty cells at their end, pass `ragged = true`"
            : "check `separator` and `skip_rows`, or pass `ragged = true` if rows differ only in "
              "empty cells at their end";
    throw RowFault(fmt::format("the row {} has {}, but the {} has {}; {}", quoteData(row),
                               withNoun(count, "cell"), options.hasHeader ? "header" : "schema",
                               layout.width, advice));
  }

  bool isMarkedMissing(std::string_view text) const {
    return !options.missingMarks.empty() &&
           std::ranges::count(options.missingMarks, trimSpace(text)) > 0;
  }

  void storeDefault(const Target &target, size_t place, std::byte *cell) const {
    if (!target.field->storeDefault(cell))
      failMissing(target, place);
  }

  [[noreturn]] void failMissing(const Target &target, size_t place) const {
    std::string_view text = trimSpace(cells[place].text);
    fail(place, fmt::format("{}, and the schema gives '{}' no default",
                            text.empty() ? "the cell is empty"
                                         : quoteData(text) + " marks a missing value",
                            target.field->name));
  }

  /// Returns false if the value is missing. Without a default, a float takes "NaN" as a number.
  [[gnu::always_inline]] bool readNumber(const Target &target, size_t place, std::byte *cell) {
    std::string_view text = cells[place].text;
    if (target.checksMissing &&
        (isMarkedMissing(text) || (target.field->fallback && !text.empty() &&
                                   (text.back() < '0' || text.back() > '9') && meansMissing(text))))
      return false;
    ScalarType type = target.field->type.scalar;
    return parseShortNumber(type, text, sureMark, cell) ||
           layout.numbers.parsePlain(type, text, cell) || readOddNumber(type, place, cell);
  }

  [[gnu::noinline]] bool readOddNumber(ScalarType type, size_t place, std::byte *cell) {
    std::string_view text = cells[place].text;
    if (meansMissing(text))
      return false;
    if (auto fault = layout.numbers.parse(type, decoder.decode(text).value_or(text), cell))
      fail(place, *fault);
    return true;
  }

  /// It lasts until the next call, unless it lies in the row.
  std::string_view textOf(size_t place) {
    const CsvCell &cell = cells[place];
    std::string_view text = cell.hasEscapes ? unescapeCsvCell(cell, layout.dialect, unescaped)
                            : layout.trims && !cell.isQuoted ? trimSpace(cell.text)
                                                             : cell.text;
    std::optional<std::string_view> decoded = decoder.decode(text);
    if (!decoded)
      fail(place, decoder.describeFault(text));
    return *decoded;
  }

  std::string_view keep(std::string_view text) {
    auto *copy = reinterpret_cast<char *>(arena.allocate(std::ssize(text), 1));
    std::ranges::copy(text, copy);
    return {copy, text.size()};
  }

  /// Returns false if the value is missing. Without a default, an empty string is a value.
  bool readString(const Target &target, size_t place, std::byte *cell) {
    std::string_view text = textOf(place);
    if (isMarkedMissing(text) || (text.empty() && target.field->fallback))
      return false;
    storeString(text.empty()                              ? ""
                : text.data() == cells[place].text.data() ? text
                                                          : keep(text),
                cell);
    return true;
  }

  std::byte *allocateTensor(const Type &type, std::span<const int64_t> extents, std::byte *cell) {
    std::byte *values = arena.allocate(type.denseBytes(extents), sizeof(int64_t));
    type.setCell(cell, values, extents);
    return values;
  }

  void readList(const Target &target, std::byte *cell) {
    const Type &type = target.field->type;
    size_t place = target.places[0];
    std::string_view text = textOf(place);
    bool isEmptyList = trimSpace(text).empty() && !target.field->fallback && !type.isStatic();
    if (isMarkedMissing(text) || (meansMissing(text) && !isEmptyList))
      return storeDefault(target, place, cell);

    arena.source().requireScratch("parsing this list", CsvList::scratchFor(text));
    using enum CsvList::Items;
    bool hasCommas = layout.numbers.mark == ',';
    if (const char *fault = list.parse(text, type.scalar == ScalarType::String ? Strings
                                             : hasCommas                       ? DecimalCommas
                                                                               : Numbers))
      fail(place, fmt::format("{} is not a list: {}", quoteData(text), fault));
    if (!fitShape(list, type, shape))
      fail(place, fmt::format("{} has the shape {}, but the field has type {}", quoteData(text),
                              spellShape(list.shape()), type.spelling()));
    std::byte *value = allocateTensor(type, shape, cell);
    size_t size = scalarSize(type.scalar);
    for (std::string_view item : list.items()) {
      CsvNumbers numbers{hasCommas && item.find(',') != std::string_view::npos ? ',' : '.',
                         CsvNumbers::Basis::Given};
      if (type.scalar == ScalarType::String)
        storeString(keep(item), value);
      else if (!numbers.parsePlain(type.scalar, item, value))
        if (std::optional<std::string> fault = numbers.parse(type.scalar, item, value))
          fail(place, fmt::format("the list's item {}", *fault));
      value += size;
    }
  }

  /// A missing value takes the default's at the same place.
  void readSpread(const Target &target, std::byte *cell) {
    const SchemaField &field = *target.field;
    std::byte *values = allocateTensor(field.type, field.type.shape, cell);
    size_t size = scalarSize(field.type.scalar), offset = 0;
    for (size_t place : target.places) {
      if (!(field.type.scalar == ScalarType::String ? readString(target, place, values + offset)
                                                    : readNumber(target, place, values + offset))) {
        if (!field.fallback)
          failMissing(target, place);
        const void *defaults = field.type.view(field.fallback.get()).data();
        std::memcpy(values + offset, static_cast<const std::byte *>(defaults) + offset, size);
      }
      offset += size;
    }
  }

  const std::span<const Target> targets;
  const CsvOptions &options;
  const CsvLayout &layout;
  /// The decimal mark or, where each needs a second look, a digit.
  const char sureMark =
      layout.numbers.basis == CsvNumbers::Basis::Unknown ? '0' : layout.numbers.mark;
  Arena &arena;
  CellDecoder decoder;
  std::vector<CsvCell> cells;
  std::string unescaped;
  CsvList list;
  std::vector<int64_t> shape;
};

CsvParser::CsvParser(std::shared_ptr<const CsvOptions> given, CsvLayout layout,
                     const std::vector<size_t> &used, std::function<void()> onGuess)
    : options(std::move(given)), table(std::move(layout)), onGuess(std::move(onGuess)) {
  using enum Target::Form;
  for (size_t index : used) {
    const SchemaField &field = options->schema.fields[index];
    const CsvPlaces &places = table.places[index];
    Target::Form form = places.empty()                            ? Absent
                        : places.size() > 1                       ? Spread
                        : field.type.isTensor                     ? List
                        : field.type.scalar == ScalarType::String ? String
                                                                  : Number;
    bool checksMissing =
        !options->missingMarks.empty() || (field.fallback && isFloatType(field.type.scalar));
    targets.push_back({&field, places, form, field.type.cellSize(), checksMissing});
  }
}

void CsvParser::parse(const RecordRun &run) const {
  Reading reading(*this, run.arena);
  for (int64_t row = 0; row < std::ssize(run.records); ++row) {
    try {
      reading.readRow({run.records[row].data, static_cast<size_t>(run.records[row].size)},
                      run.cells, row);
    } catch (const RowFault &fault) {
      run.fail(row, fault.what());
    }
  }
  if (reading.hasGuessed())
    onGuess();
}

} // namespace pipec::runtime
