// Compares rows with the header by their loose names.

#include "Tables/RepeatedHeader.h"

#include "Core/Ascii.h"

namespace pipec::runtime {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr int kSketchedBytes = 3;

bool isLetter(char c) {
  return (lowerLetter(c) >= 'a' && lowerLetter(c) <= 'z') || static_cast<uint8_t>(c) >= 0x80;
}

} // namespace

RepeatedHeader::RepeatedHeader(const CsvLayout &layout) : layout(layout) {
  // pandas numbers the columns that have no names, and a row of data may well be 0,1,2.
  if (layout.leastWidth < 2 || std::ranges::none_of(layout.header, isLetter))
    return;
  names = sortedNames = namesIn(layout.header);
  std::ranges::sort(sortedNames);
  std::vector<CsvCell> cells;
  splitCsvRow(layout.header, layout.dialect, cells);
  for (const CsvCell &cell : cells)
    sketches.set(sketchFirstCell(cell.text));
}

RepeatedHeader::Match RepeatedHeader::match(std::string_view row) const {
  if (row.starts_with(kByteOrderMark)) {
    row.remove_prefix(kByteOrderMark.size());
    if (row == layout.header)
      return Match::SameOrder;
  }
  // The length allows for quotes and padding, and spares a huge row from being split.
  if (!sketches[sketchFirstCell(row)] || row.size() > 2 * layout.header.size() + 8 * names.size())
    return Match::None;
  if (std::ranges::none_of(row, isLetter))
    return Match::None;
  std::vector<std::string> found = namesIn(row);
  if (found == names)
    return Match::SameOrder;
  std::ranges::sort(found);
  return found == sortedNames ? Match::OtherOrder : Match::None;
}

/// A hash of the first letters and digits.
size_t RepeatedHeader::sketchFirstCell(std::string_view row) const {
  size_t sketch = 0;
  int taken = 0;
  for (char c : row) {
    if (c == layout.dialect.separator && (c != ' ' || taken > 0))
      break;
    if (!isLetter(c) && (c < '0' || c > '9'))
      continue;
    sketch = sketch * 131 + static_cast<uint8_t>(lowerLetter(c));
    if (++taken == kSketchedBytes)
      break;
  }
  return sketch % kSketches;
}

/// Without the empty ones at the end.
std::vector<std::string> RepeatedHeader::namesIn(std::string_view row) const {
  std::vector<CsvCell> cells;
  splitCsvRow(row, layout.dialect, cells);
  std::vector<std::string> found;
  found.reserve(cells.size());
  std::string storage;
  for (const CsvCell &cell : cells)
    found.push_back(looseName(unescapeCsvCell(cell, layout.dialect, storage)));
  while (!found.empty() && found.back().empty())
    found.pop_back();
  return found;
}

} // namespace pipec::runtime
