// Resizes floating-point images. Each sum is taken in tap order, however it is vectorised.

#include "AxisFilter.h"
#include "pipec/Runtime/Kernels/Resize.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

namespace pipec::runtime {
namespace {

/// Writes the weighted sum of `count` runs of `length` values, which lie `stride` apart.
template <typename T>
inline void blend(const T *source, int64_t stride, const T *weights, int64_t count,
                  T *__restrict target, int64_t length) {
  for (int64_t i = 0; i < length; ++i)
    target[i] = source[i] * weights[0];
  for (int64_t tap = 1; tap < count; ++tap)
    for (int64_t i = 0; i < length; ++i)
      target[i] += source[tap * stride + i] * weights[tap];
}

template <typename T>
inline void resampleRow(const T *source, T *target, int64_t channels, const AxisFilter<T> &filter) {
  for (int64_t x = 0; x < filter.targetSize(); ++x) {
    Taps taps = filter.taps(x);
    blend(source + taps.first * channels, channels, filter.weights(x), taps.count,
          target + x * channels, channels);
  }
}

template <typename T>
void resizeFloats(const T *source, T *target, const ResizeShape &shape, ResizeFilter filter) {
  thread_local AxisFilter<T> vertical, horizontal;
  thread_local ScratchBuffer scratch;
  vertical.compute(shape.height, shape.targetHeight, filter);
  horizontal.compute(shape.width, shape.targetWidth, filter);
  int64_t rowLength = shape.width * shape.channels;
  T *row = scratch.reserve<T>(rowLength);

  for (int64_t y = 0; y < shape.targetHeight; ++y) {
    Taps taps = vertical.taps(y);
    blend(source + taps.first * shape.rowStride, shape.rowStride, vertical.weights(y), taps.count,
          row, rowLength);
    T *targetRow = target + y * shape.targetWidth * shape.channels;
    // A constant channel count keeps a pixel's sums in registers.
    switch (shape.channels) {
    case 1:
      resampleRow(row, targetRow, 1, horizontal);
      break;
    case 3:
      resampleRow(row, targetRow, 3, horizontal);
      break;
    case 4:
      resampleRow(row, targetRow, 4, horizontal);
      break;
    default:
      resampleRow(row, targetRow, shape.channels, horizontal);
    }
  }
}

} // namespace

void resize(const float *source, float *target, const ResizeShape &shape, ResizeFilter filter) {
  resizeFloats(source, target, shape, filter);
}

void resize(const double *source, double *target, const ResizeShape &shape, ResizeFilter filter) {
  resizeFloats(source, target, shape, filter);
}

} // namespace pipec::runtime
