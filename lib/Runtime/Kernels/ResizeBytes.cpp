// Resizes u8 images: chooses the order of the two passes, and runs them strip by strip.

#include "BytePasses.h"
#include "pipec/Runtime/Kernels/Resize.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

struct Workspace {
  AxisFilter<int16_t> vertical;
  AxisFilter<int16_t> horizontal;
  ScratchBuffer between;
  ScratchBuffer columns;
};

template <typename Byte>
Rows<Byte> stripAt(const Rows<Byte> &rows, int64_t first) {
  return {rows.row(first), rows.stride, std::min(kStripRows, rows.count - first), rows.length};
}

/// Each row starts on a cache line.
Rows<uint8_t> reserveRows(ScratchBuffer &buffer, int64_t count, int64_t length) {
  int64_t stride = (length + 63) / 64 * 64;
  return {buffer.reserve<uint8_t>(count * stride), stride, count, length};
}

} // namespace

void resize(const uint8_t *source, uint8_t *target, const ResizeShape &shape, ResizeFilter filter,
            Inset rowInset, Inset columnInset) {
  thread_local Workspace workspace;
  auto &[vertical, horizontal, between, columns] = workspace;
  int64_t targetLength = shape.targetWidth * shape.channels;
  Rows<const uint8_t> from{source, shape.rowStride, shape.height, shape.width * shape.channels};
  Rows<uint8_t> to{target, targetLength, shape.targetHeight, targetLength};

  vertical.compute(shape.height, shape.targetHeight, filter, rowInset);
  if (shape.width == shape.targetWidth && columnInset.isZero())
    return resampleVertically(from, to, 0, vertical);
  horizontal.compute(shape.width, shape.targetWidth, filter, columnInset);
  auto *scratch = columns.reserve<uint8_t>((from.length + to.length) * kStripRows);

  // The horizontal pass costs more, so it goes where there are fewer rows. But a cubic overshoots
  // and is clamped between the passes, so there only Pillow's order gives Pillow's result.
  if (filter == ResizeFilter::Bilinear && to.count < from.count) {
    Rows<uint8_t> strip = reserveRows(between, kStripRows, from.length);
    for (int64_t y = 0; y < to.count; y += kStripRows) {
      strip.count = stripAt(to, y).count;
      resampleVertically(from, strip, y, vertical);
      resampleHorizontally(strip, stripAt(to, y), shape.channels, horizontal, scratch);
    }
    return;
  }

  bool keepsHeight = from.count == to.count && rowInset.isZero();
  Rows<uint8_t> middle = keepsHeight ? to : reserveRows(between, from.count, to.length);
  for (int64_t y = 0; y < from.count; y += kStripRows)
    resampleHorizontally(stripAt(from, y), stripAt(middle, y), shape.channels, horizontal, scratch);
  if (!keepsHeight)
    resampleVertically(middle, to, 0, vertical);
}

} // namespace pipec::runtime
