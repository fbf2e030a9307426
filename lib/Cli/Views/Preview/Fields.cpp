// Guesses the roles of fields from their shapes, types and names.

#include "Views/Preview/Fields.h"

#include "pipec/Cli/WrongCall.h"

#include <algorithm>
#include <cctype>

namespace pipec::cli {
namespace {

using Role = Field::Role;

/// A matrix that is smaller or longer than this is more likely a table than a gray image.
constexpr int64_t kShortestSide = 8, kWidestRatio = 16;
constexpr int64_t kMostChannels = 4;

size_t countAxes(ImageLayout layout) { return layout == ImageLayout::Hw ? 2 : 3; }

bool isNamed(const Column &column, std::initializer_list<std::string_view> words) {
  std::string name = column.name.substr(column.name.rfind('.') + 1);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == 1 ? name == word : name.find(word) != std::string::npos;
  });
}

bool canDraw(const Column &column, ImageLayout layout) {
  return column.scalar() != ScalarType::String &&
         std::ranges::all_of(column.values, [&](const Slice &value) {
           return value.shape.size() >= countAxes(layout) &&
                  Geometry(value, layout).channels <= kMostChannels;
         });
}

/// The likeliest layout that can be drawn. An axis that the type fixes is likelier to be the
/// channels than one that is `?`, and three or one channels are likelier than four or two.
std::optional<ImageLayout> guessLayout(const Column &column) {
  for (bool mustBeFixed : {true, false}) {
    for (int64_t channels : {3, 1, 4, 2}) {
      for (ImageLayout layout : {ImageLayout::Hwc, ImageLayout::Chw}) {
        if (column.extents.size() < 3 || !canDraw(column, layout))
          continue;
        bool isFixed = column.extents.end()[layout == ImageLayout::Hwc ? -1 : -3] >= 0;
        if (isFixed == mustBeFixed && std::ranges::all_of(column.values, [&](const Slice &value) {
              return Geometry(value, layout).channels == channels;
            }))
          return layout;
      }
    }
  }
  return canDraw(column, ImageLayout::Hw) ? std::optional(ImageLayout::Hw) : std::nullopt;
}

bool looksLikeImage(const Column &column, ImageLayout layout) {
  return std::ranges::any_of(column.values, [&](const Slice &value) {
    Geometry image(value, layout);
    auto [shorter, longer] = std::minmax(image.height, image.width);
    if (layout != ImageLayout::Hw)
      return image.channels != 2 && shorter > 1;
    // Wide integers are tokens or indices.
    bool isPixel = !isInteger(value.type) || value.type <= ScalarType::U16;
    return isPixel && value.shape.size() == 2 && shorter >= kShortestSide &&
           longer <= kWidestRatio * shorter;
  });
}

/// Whether it is one plane of integers that is as large as the image, and seems to number classes.
bool looksLikeMask(const Column &column, ImageLayout layout, const Field &image) {
  if (!isInteger(column.scalar()))
    return false;
  for (size_t sample = 0; sample < column.values.size(); ++sample) {
    Geometry own(column.values[sample], layout), other(image.values[sample], image.layout);
    if (own.channels != 1 || own.height != other.height || own.width != other.width)
      return false;
  }
  constexpr double kFewClasses = 64, kIgnored = 255;
  return isNamed(column, {"mask", "seg", "label", "target"}) ||
         std::ranges::all_of(column.values, [](const Slice &value) {
           return std::ranges::all_of(value.numbers(), [](double number) {
             return number < kFewClasses || number == kIgnored;
           });
         });
}

bool looksLikeBoxes(const Column &column) {
  return column.scalar() != ScalarType::String && isNamed(column, {"box"}) &&
         std::ranges::all_of(column.values, [](const Slice &value) {
           return value.shape.size() == 2 && value.shape[1] == 4;
         });
}

/// In a pair, the second member is the label of the first.
bool looksLikeLabel(const Column &column, size_t fieldCount) {
  return column.scalar() != ScalarType::String && column.extents.size() <= 1 &&
         (isNamed(column, {"label", "class", "cls", "target", "y"}) ||
          (column.name == "1" && fieldCount == 2));
}

void requireFields(const std::vector<Column> &columns, const std::vector<std::string> &wanted) {
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  for (const std::string &name : wanted)
    if (std::ranges::count(names, name) == 0)
      wrongCall("--image needs one of the fields {}, but got '{}'", fmt::join(names, ", "), name);
}

} // namespace

Geometry::Geometry(const Slice &value, ImageLayout layout) : isPlanar(layout == ImageLayout::Chw) {
  auto axis = value.shape.end() - static_cast<int>(countAxes(layout));
  for (int64_t extent : std::span(value.shape.begin(), axis))
    frames *= extent;
  if (isPlanar)
    channels = *axis++;
  height = *axis++;
  width = *axis++;
  if (layout == ImageLayout::Hwc)
    channels = *axis;
}

std::vector<Field> classifyFields(const std::vector<Column> &columns,
                                  const PreviewOptions &options) {
  requireFields(columns, options.images);
  std::vector<Field> fields;
  for (const Column &column : columns) {
    Field &field = fields.emplace_back(Field{column});
    std::optional<ImageLayout> layout = options.layout ? options.layout : guessLayout(column);
    bool isDrawable = layout && canDraw(column, *layout);
    bool isWanted = std::ranges::count(options.images, column.name) > 0;
    if (isWanted && !isDrawable)
      wrongCall("'{}' cannot be drawn: it is {}, and an image is numbers with a height, a width "
                "and up to {} channels{}",
                column.name, column.spellType(), kMostChannels,
                options.layout ? ", in the order of --layout" : "");
    field.layout = layout.value_or(ImageLayout::Hwc);
    if (!isWanted && looksLikeBoxes(column))
      field.role = Role::Boxes;
    else if (isWanted || (options.images.empty() && isDrawable &&
                          (options.layout || looksLikeImage(column, *layout))))
      field.role = Role::Image;
    else if (looksLikeLabel(column, columns.size()))
      field.role = Role::Label;
  }

  auto image = std::ranges::find(fields, Role::Image, &Field::role);
  for (Field &field : fields) {
    bool isCandidate =
        field.role == Role::Image || (field.role == Role::Other && options.images.empty());
    if (image == fields.end() || &field == &*image || !isCandidate)
      continue;
    std::optional<ImageLayout> layout = field.isDrawn() ? field.layout : guessLayout(field);
    if (layout && looksLikeMask(field, *layout, *image)) {
      field.role = Role::Mask;
      field.layout = *layout;
    }
  }
  return fields;
}

} // namespace pipec::cli
