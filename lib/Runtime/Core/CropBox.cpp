// Tries ten random boxes, then falls back on a central one.

#include "Core/CropBox.h"

#include "Core/Keys.h"
#include "Core/Messages.h"

#include <algorithm>
#include <cmath>

namespace pipec::runtime {
namespace {

constexpr int kTries = 10;

void checkBounds(const char *name, Bounds bounds) {
  if (!(bounds.min > 0 && bounds.min <= bounds.max && std::isfinite(bounds.max)))
    throw dataError("the {} of a random crop must be positive and ordered, but is [{:g}, {:g}]",
                    name, bounds.min, bounds.max);
}

} // namespace

ImageWindow drawCropBox(uint64_t key, ImageSize image, Bounds scale, Bounds ratio) {
  if (image.height <= 0 || image.width <= 0)
    throw dataError("cannot crop an empty image of {} x {}", image.height, image.width);
  checkBounds("scale", scale);
  checkBounds("ratio", ratio);

  auto fullHeight = static_cast<double>(image.height);
  auto fullWidth = static_cast<double>(image.width);
  Draws draws(key);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    double area = fullHeight * fullWidth * draws.uniform(scale.min, scale.max);
    double aspect = std::exp(draws.uniform(std::log(ratio.min), std::log(ratio.max)));
    double width = std::nearbyint(std::sqrt(area * aspect));
    double height = std::nearbyint(std::sqrt(area / aspect));
    if (width < 1 || width > fullWidth || height < 1 || height > fullHeight)
      continue;
    ImageWindow box{0, 0, static_cast<int64_t>(height), static_cast<int64_t>(width)};
    box.y = draws.below(image.height - box.height + 1);
    box.x = draws.below(image.width - box.width + 1);
    return box;
  }

  auto toExtent = [](double extent) { return std::max<int64_t>(1, std::llrint(extent)); };
  ImageWindow box{0, 0, image.height, image.width};
  if (fullWidth / fullHeight < ratio.min)
    box.height = toExtent(fullWidth / ratio.min);
  else if (fullWidth / fullHeight > ratio.max)
    box.width = toExtent(fullHeight * ratio.max);
  box.y = (image.height - box.height) / 2;
  box.x = (image.width - box.width) / 2;
  return box;
}

} // namespace pipec::runtime
