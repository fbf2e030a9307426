// The weights with which one axis of an image is resampled.

#ifndef PIPEC_RUNTIME_KERNELS_AXISFILTER_H
#define PIPEC_RUNTIME_KERNELS_AXISFILTER_H

#include "pipec/Runtime/Kernels/Resize.h"

#include <cstdint>
#include <vector>

namespace pipec::runtime {

/// The run of source positions that make up one target position.
struct Taps {
  int64_t first;
  int64_t count;
};

/// `Weight` is float, double, or int16_t for fixed point.
template <typename Weight>
class AxisFilter {
public:
  /// Reuses the storage of the last call.
  void compute(int64_t sourceSize, int64_t targetSize, ResizeFilter filter, Inset inset = {});

  int64_t targetSize() const { return static_cast<int64_t>(runs.size()); }
  Taps taps(int64_t target) const { return runs[target]; }

  /// One weight for each tap, and then a zero, so that they can be taken in pairs.
  const Weight *weights(int64_t target) const { return &table[target * stride]; }

  /// Fixed-point weights add up to exactly `1 << fractionBits()`.
  int fractionBits() const { return bits; }

private:
  std::vector<Taps> runs;
  std::vector<Weight> table;
  std::vector<double> samples;
  int64_t stride = 0;
  int bits = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_KERNELS_AXISFILTER_H
