// Sizes and aligns the columns of the table.

#include "Views/Preview/Table.h"

#include "Views/Text.h"
#include "pipec/Support/Printable.h"

#include <algorithm>

namespace pipec::cli {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kTableWidth = 100, kLeastLimitOfCell = 40;
constexpr std::string_view kGap = "  ";

Cells aligned(Cells cells, bool toRight) {
  size_t width = 0;
  for (const std::string &cell : cells)
    width = std::max(width, widthOf(cell));
  for (std::string &cell : cells)
    cell = toRight ? alignRight(cell, width) : alignLeft(cell, width);
  return cells;
}

Cells formatColumn(const Field &field, const ClassNames &classes, size_t width) {
  Cells cells = {keepStart(printable(field.name), width), field.spellType()};
  for (size_t sample = 0; sample < field.values.size(); ++sample)
    cells.push_back(describeValue(field, sample, classes, width));
  bool isNumber = field.extents.empty() && field.scalar() != ScalarType::String &&
                  (field.role != Field::Role::Label || classes.empty());
  return aligned(std::move(cells), isNumber);
}

} // namespace

std::string formatTable(const std::vector<Field> &fields, const ClassNames &classes) {
  if (fields.empty())
    return "";
  Cells numbers = {"#", ""};
  for (size_t sample = 0; sample < fields.front().values.size(); ++sample)
    numbers.push_back(std::to_string(sample));
  numbers = aligned(std::move(numbers), /*toRight=*/true);
  size_t limit =
      std::max(kLeastLimitOfCell + kGap.size(), (kTableWidth - numbers[0].size()) / fields.size()) -
      kGap.size();

  std::vector<Cells> blocks;
  for (const Field &field : fields) {
    Cells column = formatColumn(field, classes, limit);
    if (blocks.empty() ||
        widthOf(blocks.back()[0]) + kGap.size() + widthOf(column[0]) > kTableWidth)
      blocks.push_back(numbers);
    for (size_t row = 0; row < column.size(); ++row)
      blocks.back()[row].append(kGap).append(column[row]);
  }
  std::string out;
  for (const Cells &block : blocks) {
    out += out.empty() ? "" : "\n";
    for (const std::string &line : block)
      appendLine(out, line);
  }
  return out;
}

} // namespace pipec::cli
