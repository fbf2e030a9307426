// Antialiased resampling of HWC images.

#ifndef PIPEC_RUNTIME_KERNELS_RESIZE_H
#define PIPEC_RUNTIME_KERNELS_RESIZE_H

#include <cstdint>

namespace pipec::runtime {

enum class ResizeFilter { Bilinear, Bicubic };

/// How much of the first and of the last source pixel along an axis lies outside the target.
struct Inset {
  double before = 0;
  double after = 0;

  bool isZero() const { return before == 0 && after == 0; }
};

/// Every extent is positive. The target is contiguous.
struct ResizeShape {
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t rowStride = 0; ///< Elements from one source row to the next.
  int64_t targetHeight = 0;
  int64_t targetWidth = 0;
};

/// Touches no byte outside the two images, and gives the same bits on every instruction set.
void resize(const uint8_t *source, uint8_t *target, const ResizeShape &shape, ResizeFilter filter,
            Inset rowInset = {}, Inset columnInset = {});
void resize(const float *source, float *target, const ResizeShape &shape, ResizeFilter filter);
void resize(const double *source, double *target, const ResizeShape &shape, ResizeFilter filter);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_KERNELS_RESIZE_H
