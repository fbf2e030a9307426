// Samples the triangle and cubic kernels, stretched when shrinking so that nothing aliases.

#include "AxisFilter.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace pipec::runtime {
namespace {

double triangle(double distance) { return std::max(1 - distance, 0.0); }

/// Keys' cubic with a = -1/2.
double cubic(double distance) {
  if (distance < 1)
    return (1.5 * distance - 2.5) * distance * distance + 1;
  if (distance < 2)
    return ((2.5 - 0.5 * distance) * distance - 4) * distance + 2;
  return 0;
}

/// A weight is below 2 / stretch, so the wider the kernel, the more bits fit into an int16_t. With
/// more than 22, a weighted sum of bytes could overflow an int32_t.
int fractionBitsFor(double stretch) { return std::min(14 + std::ilogb(stretch), 22); }

/// Rounds the running total rather than each weight, so that a flat image stays flat.
void quantize(const double *samples, int64_t count, double factor, int16_t *weights) {
  constexpr int32_t kBias = 1 << 24; // Makes truncation round negative totals down too.
  double total = kBias + 0.5;
  int32_t given = kBias;
  for (int64_t i = 0; i < count; ++i) {
    total += samples[i] * factor;
    auto rounded = static_cast<int32_t>(total);
    weights[i] = static_cast<int16_t>(rounded - given);
    given = rounded;
  }
}

} // namespace

template <typename Weight>
void AxisFilter<Weight>::compute(int64_t sourceSize, int64_t targetSize, ResizeFilter filter,
                                 Inset inset) {
  bool isCubic = filter == ResizeFilter::Bicubic;
  double span = static_cast<double>(sourceSize) - inset.before - inset.after;
  double step = span / static_cast<double>(targetSize);
  double stretch = std::max(step, 1.0);
  double shrink = 1 / stretch;
  // An axis that keeps its size is copied, which one tap does.
  double radius = sourceSize == targetSize && inset.isZero() ? 0.5 : (isCubic ? 2 : 1) * stretch;

  stride = std::min(static_cast<int64_t>(2 * radius) + 2, sourceSize) + 1;
  bits = fractionBitsFor(stretch);
  runs.resize(targetSize);
  table.resize(targetSize * stride);
  samples.resize(stride);

  for (int64_t target = 0; target < targetSize; ++target) {
    double center = (static_cast<double>(target) + 0.5) * step + inset.before;
    // Truncated, these bound the pixels whose centres lie within the radius.
    double begin = center - radius + 0.5, end = center + radius + 0.5;
    int64_t first = std::max(static_cast<int64_t>(begin), int64_t{0});
    int64_t count = std::min(static_cast<int64_t>(end), sourceSize) - first;
    runs[target] = {first, count};

    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      double distance = std::abs(static_cast<double>(first + i) + 0.5 - center) * shrink;
      samples[i] = isCubic ? cubic(distance) : triangle(distance);
      sum += samples[i];
    }

    Weight *weights = &table[target * stride];
    if constexpr (std::is_integral_v<Weight>) {
      quantize(samples.data(), count, (1 << bits) / sum, weights);
    } else {
      for (int64_t i = 0; i < count; ++i)
        weights[i] = static_cast<Weight>(samples[i] / sum);
    }
    weights[count] = 0;
  }
}

template class AxisFilter<int16_t>;
template class AxisFilter<float>;
template class AxisFilter<double>;

} // namespace pipec::runtime
