// Colours pixels, scales pictures and outlines boxes.

#include "Views/Preview/Pictures.h"

#include "pipec/Support/Numerals.h"
#include "pipec/Support/Printable.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pipec::cli {
namespace {

/// Small images grow by a whole factor to the first of these, and large ones shrink to the second.
constexpr int64_t kSmallSide = 96, kLargeSide = 256;
constexpr int64_t kMostFrames = 8;
constexpr Colour kNotFinite = {255, 0, 255};

/// Class 0 is black, and those that are commonly ignored are white.
Colour colourOfClass(double number) {
  if (number == 0)
    return {0, 0, 0};
  if (number < 0 || number == 255)
    return {255, 255, 255};
  // Steps of the golden angle keep the hues of near classes far apart.
  double hue = 6 * std::fmod((number - 1) * 0.381966, 1.0);
  Colour colour;
  for (int channel = 0; channel < 3; ++channel) {
    double share = std::clamp(std::abs(std::fmod(hue + 4 * channel, 6.0) - 3) - 1, 0.0, 1.0);
    colour[channel] = static_cast<uint8_t>(50 + 190 * share);
  }
  return colour;
}

} // namespace

Painter::Painter(const Field &field, const Field *boxes, const PreviewOptions &options)
    : field(field), boxes(boxes) {
  if (field.role == Field::Role::Mask)
    levels.description = "a colour for each class";
  else
    levels = findLevels(field, options);

  Geometry first(field.values.front(), field.layout);
  int64_t longest = 1;
  for (const Slice &value : field.values) {
    Geometry image(value, field.layout);
    longest = std::max({longest, image.height, image.width});
    sizesVary |= image.height != first.height || image.width != first.width;
    omitsFrames |= image.frames > kMostFrames;
    frames = std::clamp(image.frames, frames, kMostFrames);
  }
  side = options.side.value_or(kLargeSide);
  zoom = options.side ? std::max(1.0, static_cast<double>(side) / longest)
                      : std::ceil(static_cast<double>(kSmallSide) / longest);
  for (const Slice &value : field.values) {
    auto [columns, rows] = scaledSize({value, field.layout});
    width = std::max(width, columns);
    height = std::max(height, rows);
  }
}

std::pair<int64_t, int64_t> Painter::scaledSize(const Geometry &image) const {
  double scale =
      std::min(zoom, static_cast<double>(side) / std::max<int64_t>({image.height, image.width, 1}));
  auto scaled = [&](int64_t extent) { return std::max<int64_t>(1, std::llround(extent * scale)); };
  return {scaled(image.width), scaled(image.height)};
}

Colour Painter::colourOf(const std::vector<double> &numbers, const Geometry &image, int64_t pixel) {
  if (field.role == Field::Role::Mask)
    return colourOfClass(numbers[pixel]);
  std::array<double, 4> parts{};
  for (int64_t channel = 0; channel < image.channels; ++channel) {
    double number = numbers[image.offset(pixel, channel)];
    if (!std::isfinite(number)) {
      ++brokenPixels;
      return kNotFinite;
    }
    // Unlike a clamp, this lets no NaN through.
    parts[channel] = std::min(255.0, std::max(0.0, levels.of(number, channel)));
  }
  double opacity = image.channels % 2 == 0 ? parts[image.channels - 1] / 255 : 1;
  // A chessboard shows through what is transparent.
  int64_t square = std::max<int64_t>(1, std::max(image.height, image.width) / 16);
  double ground = 0;
  if (opacity < 1)
    ground = (pixel / image.width / square + pixel % image.width / square) % 2 ? 153 : 204;
  Colour colour;
  for (int channel = 0; channel < 3; ++channel)
    colour[channel] = static_cast<uint8_t>(
        std::lrint(opacity * parts[image.channels < 3 ? 0 : channel] + (1 - opacity) * ground));
  return colour;
}

void Painter::outlineBoxes(Canvas &canvas, const Geometry &image, const Slice &corners) const {
  std::vector<double> numbers = corners.numbers();
  for (size_t box = 0; 4 * box < numbers.size(); ++box) {
    auto place = [&](size_t corner, int64_t from, int64_t to) {
      double scaled = numbers[4 * box + corner] * to / from;
      return std::llround(std::min<double>(to, std::max(0.0, scaled)));
    };
    int64_t left = place(0, image.width, canvas.width), top = place(1, image.height, canvas.height);
    int64_t columns = place(2, image.width, canvas.width) - left;
    int64_t rows = place(3, image.height, canvas.height) - top;
    int64_t pen = std::min<int64_t>({2, columns, rows});
    Colour colour = colourOfClass(static_cast<double>(box % 254 + 1));
    canvas.fill(left, top, columns, pen, colour);
    canvas.fill(left, top + rows - pen, columns, pen, colour);
    canvas.fill(left, top, pen, rows, colour);
    canvas.fill(left + columns - pen, top, pen, rows, colour);
  }
}

Canvas Painter::paint(size_t sample, int64_t frame) {
  Slice value = field.values[sample];
  Geometry image(value, field.layout);
  if (frame >= image.frames || value.size() == 0)
    return {0, 0};
  value.shape = {image.frames, value.size() / image.frames};
  std::vector<double> numbers = value.row(frame).numbers();
  Canvas whole(image.width, image.height);
  for (int64_t pixel = 0; pixel < std::ssize(whole.pixels); ++pixel)
    whole.pixels[pixel] = colourOf(numbers, image, pixel);

  auto [columns, rows] = scaledSize(image);
  Canvas picture = whole.resized(columns, rows, /*blends=*/field.role == Field::Role::Image);
  if (boxes)
    outlineBoxes(picture, image, boxes->values[sample]);
  return picture;
}

std::string Painter::describe() const {
  constexpr std::array kLayouts = {"HWC", "CHW", "HW"};
  std::string text = fmt::format("{}: {}, {}, {}", printable(field.name), field.spellType(),
                                 kLayouts[static_cast<int>(field.layout)], levels.description);
  if (omitsFrames)
    text += fmt::format(", the first {} frames", kMostFrames);
  if (boxes)
    text += ", with " + printable(boxes->name);
  if (brokenPixels > 0)
    text += fmt::format("; NaN or infinite, in magenta: {}", withNoun(brokenPixels, "pixel"));
  return text;
}

std::string Painter::describeSize(size_t sample) const {
  Geometry image(field.values[sample], field.layout);
  return sizesVary ? fmt::format("{}x{}", image.width, image.height) : "";
}

} // namespace pipec::cli
