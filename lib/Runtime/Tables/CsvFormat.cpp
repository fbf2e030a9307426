#include "Tables/CsvFormat.h"

#include "Core/Messages.h"
#include "Tables/ByteFinder.h"
#include "Tables/CellDecoder.h"
#include "Tables/CsvParser.h"
#include "Tables/RepeatedHeader.h"

#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kHeadBytes = 1 << 16;
/// The head grows until it has this many lines, or bytes.
constexpr int kHeadLines = 8;
constexpr int64_t kLongestHead = 16 << 20;

struct SoundText {
  std::string_view text;
  /// Why it is shorter than was asked for: the file ends there, or its compression is broken.
  bool isAll = false, isDamaged = false;
};

/// Never gives more than `count` bytes, so what is concluded does not depend on buffering.
SoundText peekSound(FrameInput &input, int64_t count) {
  try {
    std::string_view text = input.peek(count);
    return {text.substr(0, count), std::ssize(text) < count};
  } catch (const Damage &) {
    return {.text = input.sample(count), .isDamaged = true};
  }
}

/// Passes over the rest of a line. Returns false at the end of the input, or at the offset `stop`.
bool skipLine(FrameInput &input, int64_t stop = INT64_MAX) {
  for (std::string_view text; !(text = input.peek(1).substr(0, stop - input.offset())).empty();) {
    size_t end = ByteFinder(text, '\n', '\r', '\r').next();
    if (end < text.size()) {
      bool isPair = input.sample(end + 2).substr(end).starts_with("\r\n");
      input.skip(end + (isPair ? 2 : 1));
      return true;
    }
    input.skip(end);
  }
  return false;
}

CsvHead peekHead(FrameInput &input, int64_t line, int64_t maxLineBytes) {
  int64_t most = saturatingSum(std::min(maxLineBytes, kLongestHead), 2);
  for (int64_t size = kHeadBytes;; size = std::min(4 * size, most)) {
    SoundText sound = peekSound(input, size);
    CsvHead head{sound.text, sound.isAll, line}, rest = head;
    int lines = 0;
    while (lines < kHeadLines && rest.takeLine())
      ++lines;
    if (lines == 0 && sound.isDamaged)
      input.peek(size);
    if (lines == kHeadLines || std::ssize(sound.text) < size || size >= most)
      return head;
  }
}

class CsvFramer final : public Framer {
public:
  CsvFramer(const std::shared_ptr<const CsvParser> &table, std::optional<bool> skipsTotals,
            int64_t maxBytes)
      : layout(table->layout()), repeatedHeader(layout), skipsTotals(skipsTotals),
        maxBytes(std::min(maxBytes, INT64_MAX / 4)) {
    parser = table;
  }

  bool next(FrameInput &input, Record &record) override {
    while (!input.peek(1).empty()) {
      record.number = number;
      std::optional<CsvRow> row = peekRow(input);
      if (!row || std::ssize(row->text) > maxBytes) {
        record.fault = fmt::format("the row is longer than {}; --max-line raises the limit",
                                   spellBytes(maxBytes));
        row ? void(input.skip(row->size)) : passLongLine(input, record);
        number += row ? row->lines : 1;
        return true;
      }
      bool isSkipped = isBlankCsvRow(row->text, layout.dialect) || repeatsHeader(input, row->text);
      if (!isSkipped && skipsTotals != false && isLabelledTotal(row->text, layout.dialect) &&
          isLast(input, row->size)) {
        isSkipped = skipsTotals.has_value();
        if (!isSkipped)
          record.fault = "the last row looks like one of totals; pass `skip_totals = true` to "
                         "leave it out, or `skip_totals = false` if it is data";
      }
      number += row->lines;
      if (isSkipped) {
        input.skip(row->size);
        continue;
      }
      record.pieces[0] = input.take(row->size);
      record.pieces[0].size = std::ssize(row->text);
      return true;
    }
    return false;
  }

  bool recover(FrameInput &input) override {
    return std::exchange(isInLongLine, false) && skipLine(input);
  }

private:
  void passLongLine(FrameInput &input, const Record &record) {
    int64_t stop = input.offset() + maxBytes + kMostExcessBytes;
    isInLongLine = !skipLine(input, stop) && input.offset() == stop;
    if (isInLongLine)
      throw Damage(record.fault);
  }

  /// Nothing if it does not end within the limit.
  std::optional<CsvRow> peekRow(FrameInput &input) const {
    int64_t limit = maxBytes + 2;
    SoundText sound{input.peek(1).substr(0, limit)};
    while (true) {
      std::optional<CsvRow> row = findCsvRow(sound.text, sound.isAll, layout.dialect, maxBytes);
      int64_t size = std::ssize(sound.text);
      if (row || size == limit)
        return row;
      if (sound.isDamaged)
        input.peek(size + 1);
      sound = peekSound(input, std::min(2 * size, limit));
    }
  }

  bool repeatsHeader(const FrameInput &input, std::string_view row) const {
    RepeatedHeader::Match match = repeatedHeader.match(row);
    if (match == RepeatedHeader::Match::OtherOrder)
      throw dataError("line {} of '{}' repeats the header with its columns in another order; read "
                      "joined tables as separate files, or if the line is data, pass "
                      "`header = false` and `skip_rows`",
                      number, input.path());
    return match == RepeatedHeader::Match::SameOrder;
  }

  /// Whether only blank rows follow the next `size` bytes.
  bool isLast(FrameInput &input, int64_t size) const {
    SoundText sound = peekSound(input, size + kHeadBytes);
    return sound.isAll && !CsvHead{sound.text.substr(size)}.takeRow(layout.dialect);
  }

  const CsvLayout &layout;
  const RepeatedHeader repeatedHeader;
  const std::optional<bool> skipsTotals;
  const int64_t maxBytes;
  bool isInLongLine = false;
};

} // namespace

CsvFormat::CsvFormat(std::string_view json, const std::vector<std::string> &used,
                     int64_t maxLineBytes, std::function<void(const std::string &)> warn)
    : options(std::make_shared<CsvOptions>(CsvOptions::fromJson(json))), maxLineBytes(maxLineBytes),
      warn(std::move(warn)) {
  CellDecoder::check(options->encoding);
  const std::vector<SchemaField> &fields = options->schema.fields;
  for (size_t i = 0; i < fields.size() && usedFields.size() < used.size(); ++i)
    if (fields[i].name == used[usedFields.size()])
      usedFields.push_back(i);
  if (usedFields.size() < used.size())
    throw dataError("the field '{}' is not in the schema", used[usedFields.size()]);
  signature = fmt::format("csv 3 {} {}", maxLineBytes, json);
  unit = "line";
  encoding.isText = true;
  parses = true;
}

std::unique_ptr<Framer> CsvFormat::open(FrameInput &input) const {
  CsvHead head = peekHead(input, 1, maxLineBytes);
  size_t headSize = head.text.size();
  std::optional<char> declared = head.takeSeparatorLine();
  if (options->skipRows >= head.line) {
    for (int64_t line = 0; line < *options->skipRows && skipLine(input);)
      ++line;
    head = peekHead(input, saturatingSum(*options->skipRows, 1), maxLineBytes);
    headSize = head.text.size();
  }

  if (options->hasHeader && !head.isAll &&
      std::ssize(head.text) >= std::min(maxLineBytes, kLongestHead) && !CsvHead(head).takeLine())
    throw dataError("line {} of '{}' is longer than the limit of {} for a header", head.line,
                    input.path(), spellBytes(std::min(maxLineBytes, kLongestHead)));

  CsvLayout layout{.places = std::vector<CsvPlaces>(options->schema.fields.size())};
  if (head.isAll && !CsvHead(head).takeRow(options->dialect)) {
    layout.dialect = options->dialect;
    if (options->hasHeader)
      warnOnce(EmptyFile, fmt::format("'{}' has no header and no rows", input.path()));
  } else {
    layout = findCsvLayout(head, *options, options->separator ? options->separator : declared,
                           input.path());
    for (size_t i = 0; i < layout.places.size(); ++i)
      if (layout.places[i].empty())
        warnOnce(AbsentColumn, fmt::format("'{}' has no column for '{}', which takes its default",
                                           input.path(), options->schema.fields[i].name));
  }
  input.skip(headSize - head.text.size());

  auto onGuess = [this, path = input.path()] {
    warnOnce(GuessedEncoding, fmt::format("'{}' is not UTF-8, and is read as Windows-1252; pass "
                                          "`encoding` to confirm that or to name another",
                                          path));
  };
  auto framer = std::make_unique<CsvFramer>(
      std::make_shared<CsvParser>(options, std::move(layout), usedFields, onGuess),
      options->skipTotals, maxLineBytes);
  framer->number = head.line;
  return framer;
}

void CsvFormat::warnOnce(Warning kind, const std::string &message) const {
  if (!hasWarned[kind].exchange(true))
    warn(message);
}

} // namespace pipec::runtime
