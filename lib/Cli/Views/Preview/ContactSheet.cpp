// A cell holds one sample: its pictures side by side, and a caption below them.

#include "Views/Preview/ContactSheet.h"

#include "Views/Preview/Font.h"
#include "Views/Preview/Pictures.h"
#include "Views/Text.h"
#include "pipec/Cli/WrongCall.h"
#include "pipec/Support/Printable.h"

#include <algorithm>
#include <bit>

namespace pipec::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr Colour kPaper = {32, 33, 36}, kInk = {232, 234, 237}, kFaintInk = {154, 160, 166};
/// Between cells and around them, and between the pictures of a cell.
constexpr int64_t kMargin = 12, kGap = 3;
constexpr int64_t kUsualWidth = 2200, kUsualColumns = 8, kNarrowestCell = 96;
/// From this width on, a cell has room for large letters.
constexpr int64_t kWideCell = 192;
constexpr size_t kMostLines = 4, kMostLinesOfLabel = 2;
constexpr double kMostPixels = 1 << 28;

/// Labels come first, then the size, and then the other fields as far as there is room.
Lines writeCaption(const std::vector<Field> &fields, size_t sample, const ClassNames &classes,
                   const std::string &size, size_t width) {
  Lines labels, others;
  if (!size.empty())
    others.push_back(size);
  for (const Field &field : fields) {
    bool isLabel = field.role == Field::Role::Label;
    if (!isLabel && (field.role != Field::Role::Other || others.size() >= kMostLines))
      continue;
    Lines lines = isLabel ? describeLabel(field.values[sample], classes) : Lines();
    if (lines.size() > kMostLinesOfLabel)
      lines[kMostLinesOfLabel - 1] += fmt::format(" (+{})", lines.size() - kMostLinesOfLabel);
    if (lines.empty()) {
      // A string speaks for itself.
      std::string name = field.scalar() == ScalarType::String
                             ? ""
                             : keepStart(printable(field.name), width / 2) + ": ";
      lines = {name + describeValue(field, sample, classes, width - widthOf(name))};
    }
    for (size_t line = 0; line < std::min(lines.size(), kMostLinesOfLabel); ++line)
      (isLabel ? labels : others).push_back(keepStart(lines[line], width));
  }
  labels.insert(labels.end(), others.begin(), others.end());
  labels.resize(std::min(labels.size(), kMostLines));
  return labels;
}

std::vector<Painter> makePainters(const std::vector<Field> &fields, const PreviewOptions &options) {
  auto boxes = std::ranges::find(fields, Field::Role::Boxes, &Field::role);
  std::vector<Painter> painters;
  for (const Field &field : fields)
    if (field.isDrawn())
      painters.emplace_back(field, painters.empty() && boxes != fields.end() ? &*boxes : nullptr,
                            options);
  return painters;
}

/// Centres each picture in the room that its field has.
void drawPictures(Canvas &canvas, int64_t left, int64_t top, std::vector<Painter> &painters,
                  size_t sample) {
  for (Painter &painter : painters) {
    for (int64_t frame = 0; frame < painter.frames; ++frame, left += painter.width + kGap) {
      Canvas picture = painter.paint(sample, frame);
      canvas.paste(left + (painter.width - picture.width) / 2,
                   top + (painter.height - picture.height) / 2, picture);
    }
  }
}

void writeLines(Canvas &canvas, int64_t left, int64_t top, const Lines &lines, int scale,
                Colour colour) {
  for (const std::string &line : lines) {
    canvas.write(left, top, line, scale, colour);
    top += kLineHeight * scale;
  }
}

} // namespace

ContactSheet drawContactSheet(const std::vector<Field> &fields, const ClassNames &classes,
                              const PreviewOptions &options) {
  std::vector<Painter> painters = makePainters(fields, options);
  int64_t cellWidth = -kGap, pictureHeight = 0;
  for (const Painter &painter : painters) {
    cellWidth += painter.frames * (painter.width + kGap);
    pictureHeight = std::max(pictureHeight, painter.height);
  }
  cellWidth = std::max(cellWidth, kNarrowestCell);
  int scale = cellWidth >= kWideCell ? 2 : 1;

  auto count = std::ssize(fields.front().values);
  std::vector<Lines> captions;
  int64_t captionLines = 0;
  for (int64_t sample = 0; sample < count; ++sample) {
    captions.push_back(writeCaption(fields, sample, classes, painters.front().describeSize(sample),
                                    cellWidth / (kAdvance * scale)));
    captionLines = std::max(captionLines, std::ssize(captions.back()));
  }

  // A power of two fills the last row with the usual batches.
  int64_t fitting = std::clamp<int64_t>(kUsualWidth / (cellWidth + kMargin), 1, kUsualColumns);
  int64_t columns = std::min(count, options.columns.value_or(std::bit_floor<uint64_t>(fitting)));
  int64_t rows = (count + columns - 1) / columns;
  int64_t stepX = cellWidth + kMargin;
  int64_t stepY = pictureHeight + kGap + captionLines * kLineHeight * scale + kMargin;
  int64_t top = 2 * kMargin + std::ssize(painters) * kLineHeight * scale;
  int64_t width = kMargin + columns * stepX, height = top + rows * stepY;
  if (static_cast<double>(width) * static_cast<double>(height) > kMostPixels)
    wrongCall("the sheet would be {} by {} pixels, which is too large; lower --samples or --side",
              width, height);

  ContactSheet sheet{Canvas(width, height, kPaper)};
  for (int64_t sample = 0; sample < count; ++sample) {
    int64_t x = kMargin + sample % columns * stepX, y = top + sample / columns * stepY;
    drawPictures(sheet.canvas, x, y, painters, sample);
    writeLines(sheet.canvas, x, y + pictureHeight + kGap + scale, captions[sample], scale, kInk);
  }
  Lines heading;
  for (const Painter &painter : painters) {
    sheet.legend.push_back(painter.describe());
    heading.push_back(keepStart(sheet.legend.back(), (width - 2 * kMargin) / (kAdvance * scale)));
  }
  writeLines(sheet.canvas, kMargin, kMargin, heading, scale, kFaintInk);
  return sheet;
}

} // namespace pipec::cli
