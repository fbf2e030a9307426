// The vertical and the horizontal pass of a u8 resize, in the best instruction set at hand.

#ifndef PIPEC_RUNTIME_KERNELS_BYTEPASSES_H
#define PIPEC_RUNTIME_KERNELS_BYTEPASSES_H

#include "AxisFilter.h"

#include <cstdint>

namespace pipec::runtime {

/// The horizontal pass takes this many rows at once.
constexpr int64_t kStripRows = 32;

/// `count` rows of `length` bytes.
template <typename Byte>
struct Rows {
  Byte *data;
  int64_t stride;
  int64_t count;
  int64_t length;

  Byte *row(int64_t index) const { return data + index * stride; }
  operator Rows<const Byte>() const { return {data, stride, count, length}; }
};

/// Fills `target` with the resampled rows from `firstRow` on.
void resampleVertically(const Rows<const uint8_t> &source, const Rows<uint8_t> &target,
                        int64_t firstRow, const AxisFilter<int16_t> &filter);

/// Resamples at most kStripRows rows. `scratch` has kStripRows bytes for each byte of a source row
/// and of a target row.
void resampleHorizontally(const Rows<const uint8_t> &source, const Rows<uint8_t> &target,
                          int64_t channels, const AxisFilter<int16_t> &filter, uint8_t *scratch);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_KERNELS_BYTEPASSES_H
