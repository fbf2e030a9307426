// Picks the scale of a reduced decode, and finds a window in the reduced image.

#include "Reduction.h"

#include "Formats.h"

#include <utility>

namespace pipec::runtime {
namespace {

struct AxisView {
  int64_t size, start, extent;
  Inset inset;
};

AxisView viewAxis(int64_t size, bool isReversed, int reduction, int64_t start, int64_t extent) {
  auto covering = [&](int64_t pixels) { return (pixels + reduction - 1) / reduction; };
  // The last stored pixel reaches beyond the image, and is shown first if the axis is reversed.
  start += isReversed ? covering(size) * reduction - size : 0;
  int64_t first = start / reduction, end = covering(start + extent);
  return {covering(size), first, end - first,
          Inset{static_cast<double>(start - first * reduction) / reduction,
                static_cast<double>(end * reduction - start - extent) / reduction}};
}

} // namespace

int chooseReduction(const ImageWindow &window, ImageSize target) {
  int reduction = kMostReduction;
  while (reduction > 1 &&
         (window.height / reduction < target.height || window.width / reduction < target.width))
    reduction /= 2;
  return reduction;
}

ReducedView viewReduced(std::string_view jpeg, const DecodeOptions &options, int reduction,
                        const ImageWindow &window) {
  ImageHeader header = readJpegHeader(jpeg);
  ImageSize size = checkedSize(header, options);
  Orientation turn = options.exif ? header.orientation : Orientation{};
  if (turn.transpose)
    std::swap(turn.reverseRows, turn.reverseColumns);
  AxisView rows = viewAxis(size.height, turn.reverseRows, reduction, window.y, window.height);
  AxisView columns = viewAxis(size.width, turn.reverseColumns, reduction, window.x, window.width);
  return {.image = {rows.size, columns.size},
          .window = {rows.start, columns.start, rows.extent, columns.extent},
          .rowInset = rows.inset,
          .columnInset = columns.inset};
}

} // namespace pipec::runtime
