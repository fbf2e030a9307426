// Vectorised u8 resampling. Both passes are one operation, a weighted sum of runs of bytes: the
// horizontal pass transposes a strip of rows, so that each pixel column becomes such a run. Hence
// every lane does useful work, whatever the channel count and the ratio.

#include "BytePasses.h"

#include <algorithm>
#include <cstring>

// A strip is no wider than an AVX2 vector. The wider targets are the lower bits.
#define HWY_DISABLED_TARGETS (HWY_AVX2 - 1)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "BytePasses.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pipec::runtime::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// A weighted sum of `count` runs of bytes that lie `stride` apart.
struct Blend {
  const uint8_t *source;
  int64_t stride;
  const int16_t *weights;
  int64_t count;
  int fractionBits;
};

void blendScalars(const Blend &blend, uint8_t *target, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    int32_t sum = 1 << (blend.fractionBits - 1);
    for (int64_t tap = 0; tap < blend.count; ++tap)
      sum += blend.source[tap * blend.stride + i] * blend.weights[tap];
    target[i] = static_cast<uint8_t>(std::clamp(sum >> blend.fractionBits, 0, 255));
  }
}

void rowsToColumnsScalar(const Rows<const uint8_t> &rows, uint8_t *columns) {
  for (int64_t x = 0; x < rows.length; ++x)
    for (int64_t y = 0; y < kStripRows; ++y)
      columns[x * kStripRows + y] = rows.row(std::min(y, rows.count - 1))[x];
}

void columnsToRowsScalar(const uint8_t *columns, const Rows<uint8_t> &rows) {
  for (int64_t y = 0; y < rows.count; ++y)
    for (int64_t x = 0; x < rows.length; ++x)
      rows.row(y)[x] = columns[x * kStripRows + y];
}

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE || HWY_TARGET == HWY_SVE_256 ||                  \
    HWY_TARGET == HWY_SVE2_128

constexpr auto blendRun = blendScalars;
constexpr auto rowsToColumns = rowsToColumnsScalar;
constexpr auto columnsToRows = columnsToRowsScalar;

#else

constexpr hn::CappedTag<uint8_t, kStripRows> kU8;
constexpr hn::Repartition<int16_t, decltype(kU8)> kI16;
constexpr hn::Repartition<int32_t, decltype(kU8)> kI32;
using Bytes = hn::Vec<decltype(kU8)>;
using Shorts = hn::Vec<decltype(kI16)>;
using Sums = hn::Vec<decltype(kI32)>;
constexpr int64_t kLanes = hn::MaxLanes(kU8);

/// Interleaving works within blocks of this many bytes.
constexpr int64_t kBlock = 16;

HWY_INLINE Shorts broadcastPair(const int16_t *weights) {
  int32_t pair;
  std::memcpy(&pair, weights, sizeof pair);
  return hn::BitCast(kI16, hn::Set(kI32, pair));
}

HWY_INLINE Sums addProducts(Sums sums, Bytes widened, Shorts weights) {
  Sums rest = hn::Zero(kI32);
  sums = hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, widened), weights, sums, rest);
  return hn::RearrangeToOddPlusEven(sums, rest);
}

/// Adds `a * weights[0] + b * weights[1]` to each byte's sum.
HWY_INLINE void addPair(Sums (&sums)[4], Bytes a, Bytes b, Shorts weights) {
  Bytes zero = hn::Zero(kU8);
  Bytes lower = hn::InterleaveLower(kU8, a, b);
  Bytes upper = hn::InterleaveUpper(kU8, a, b);
  sums[0] = addProducts(sums[0], hn::InterleaveLower(kU8, lower, zero), weights);
  sums[1] = addProducts(sums[1], hn::InterleaveUpper(kU8, lower, zero), weights);
  sums[2] = addProducts(sums[2], hn::InterleaveLower(kU8, upper, zero), weights);
  sums[3] = addProducts(sums[3], hn::InterleaveUpper(kU8, upper, zero), weights);
}

/// Saturates to bytes, and undoes the interleaving of addPair. Highway 1.0 has no blockwise
/// narrowing, so x86 names its instructions.
HWY_INLINE Bytes narrow(Sums a, Sums b, Sums c, Sums d) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw))};
#elif HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_SSSE3
  return {_mm_packus_epi16(_mm_packs_epi32(a.raw, b.raw), _mm_packs_epi32(c.raw, d.raw))};
#else
  static_assert(kLanes == kBlock);
  constexpr hn::Half<decltype(kU8)> kHalf;
  constexpr hn::Half<decltype(kHalf)> kQuarter;
  return hn::Combine(kU8, hn::Combine(kHalf, hn::DemoteTo(kQuarter, d), hn::DemoteTo(kQuarter, c)),
                     hn::Combine(kHalf, hn::DemoteTo(kQuarter, b), hn::DemoteTo(kQuarter, a)));
#endif
}

/// `Pairs` is the number of pairs of taps, or 0 where only `blend` knows it.
template <int Pairs>
HWY_INLINE void blendVectors(const Blend &blend, uint8_t *HWY_RESTRICT target, int64_t length) {
  int64_t lastPair = Pairs ? Pairs - 1 : (blend.count - 1) / 2;
  // An odd tap is paired with itself, at a weight of zero.
  int64_t lastStride = blend.count % 2 ? 0 : blend.stride;
  Shorts lastWeights = broadcastPair(blend.weights + 2 * lastPair);
  Sums half = hn::Set(kI32, 1 << (blend.fractionBits - 1));

  for (int64_t next = 0; next < length; next += kLanes) {
    int64_t offset = std::min(next, length - kLanes);
    const uint8_t *run = blend.source + offset;
    Sums sums[4] = {half, half, half, half};
    for (int64_t pair = 0; pair < lastPair; ++pair, run += 2 * blend.stride)
      addPair(sums, hn::LoadU(kU8, run), hn::LoadU(kU8, run + blend.stride),
              broadcastPair(blend.weights + 2 * pair));
    addPair(sums, hn::LoadU(kU8, run), hn::LoadU(kU8, run + lastStride), lastWeights);
    for (Sums &sum : sums)
      sum = hn::ShiftRightSame(sum, blend.fractionBits);
    hn::StoreU(narrow(sums[0], sums[1], sums[2], sums[3]), kU8, target + offset);
  }
}

HWY_INLINE void blendRun(const Blend &blend, uint8_t *target, int64_t length) {
  if (length < kLanes)
    blendScalars(blend, target, length);
  else if (blend.count <= 2)
    blendVectors<1>(blend, target, length);
  else if (blend.count <= 4)
    blendVectors<2>(blend, target, length);
  else
    blendVectors<0>(blend, target, length);
}

/// Transposes the 16 x 16 bytes that each block of 16 vectors holds: four perfect shuffles.
template <typename Load, typename Store>
HWY_INLINE void transposeTile(const Load &load, const Store &store) {
  Bytes tile[kBlock], shuffled[kBlock];
  HWY_UNROLL(16)
  for (int i = 0; i < kBlock; ++i)
    tile[i] = load(i);
  auto shuffle = [](const Bytes *from, Bytes *to) HWY_ATTR {
    HWY_UNROLL(8)
    for (int i = 0; i < kBlock / 2; ++i) {
      to[2 * i] = hn::InterleaveLower(kU8, from[i], from[i + kBlock / 2]);
      to[2 * i + 1] = hn::InterleaveUpper(kU8, from[i], from[i + kBlock / 2]);
    }
  };
  shuffle(tile, shuffled);
  shuffle(shuffled, tile);
  shuffle(tile, shuffled);
  shuffle(shuffled, tile);
  HWY_UNROLL(16)
  for (int i = 0; i < kBlock; ++i)
    store(i, tile[i]);
}

/// The rows of a strip. A short strip repeats its last row, which gives equal results each time.
template <typename Byte>
struct Strip {
  explicit Strip(const Rows<Byte> &rows) {
    for (int64_t y = 0; y < kStripRows; ++y)
      starts[y] = rows.row(std::min(y, rows.count - 1));
  }

#if HWY_TARGET == HWY_AVX2
  static constexpr hn::Half<decltype(kU8)> kHalf{};
  HWY_INLINE Bytes load(int64_t y, int64_t x) const {
    return hn::Combine(kU8, hn::LoadU(kHalf, starts[y + kBlock] + x),
                       hn::LoadU(kHalf, starts[y] + x));
  }
  HWY_INLINE void store(int64_t y, int64_t x, Bytes bytes) const {
    hn::StoreU(hn::LowerHalf(kHalf, bytes), kHalf, starts[y] + x);
    hn::StoreU(hn::UpperHalf(kHalf, bytes), kHalf, starts[y + kBlock] + x);
  }
#else
  HWY_INLINE Bytes load(int64_t y, int64_t x) const { return hn::LoadU(kU8, starts[y] + x); }
  HWY_INLINE void store(int64_t y, int64_t x, Bytes bytes) const {
    hn::StoreU(bytes, kU8, starts[y] + x);
  }
#endif

  Byte *starts[kStripRows];
};

void rowsToColumns(const Rows<const uint8_t> &rows, uint8_t *columns) {
  if (rows.length < kBlock)
    return rowsToColumnsScalar(rows, columns);
  Strip strip(rows);
  for (int64_t next = 0; next < rows.length; next += kBlock) {
    int64_t x = std::min(next, rows.length - kBlock);
    for (int64_t y = 0; y < kStripRows; y += kLanes)
      transposeTile([&](int i) HWY_ATTR { return strip.load(y + i, x); },
                    [&](int i, Bytes bytes)
                        HWY_ATTR { hn::StoreU(bytes, kU8, columns + (x + i) * kStripRows + y); });
  }
}

void columnsToRows(const uint8_t *columns, const Rows<uint8_t> &rows) {
  if (rows.length < kBlock)
    return columnsToRowsScalar(columns, rows);
  Strip strip(rows);
  for (int64_t next = 0; next < rows.length; next += kBlock) {
    int64_t x = std::min(next, rows.length - kBlock);
    for (int64_t y = 0; y < kStripRows; y += kLanes)
      transposeTile([&](int i)
                        HWY_ATTR { return hn::LoadU(kU8, columns + (x + i) * kStripRows + y); },
                    [&](int i, Bytes bytes) HWY_ATTR { strip.store(y + i, x, bytes); });
  }
}

#endif

void verticalPass(const Rows<const uint8_t> &source, const Rows<uint8_t> &target, int64_t firstRow,
                  const AxisFilter<int16_t> &filter) {
  for (int64_t y = 0; y < target.count; ++y) {
    Taps taps = filter.taps(firstRow + y);
    blendRun({source.row(taps.first), source.stride, filter.weights(firstRow + y), taps.count,
              filter.fractionBits()},
             target.row(y), target.length);
  }
}

void horizontalPass(const Rows<const uint8_t> &source, const Rows<uint8_t> &target,
                    int64_t channels, const AxisFilter<int16_t> &filter, uint8_t *scratch) {
  uint8_t *sourceColumns = scratch;
  uint8_t *targetColumns = scratch + source.length * kStripRows;
  int64_t columnBytes = channels * kStripRows;
  rowsToColumns(source, sourceColumns);
  for (int64_t x = 0, width = filter.targetSize(); x < width; ++x) {
    Taps taps = filter.taps(x);
    blendRun({sourceColumns + taps.first * columnBytes, columnBytes, filter.weights(x), taps.count,
              filter.fractionBits()},
             targetColumns + x * columnBytes, columnBytes);
  }
  columnsToRows(targetColumns, target);
}

} // namespace
} // namespace pipec::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pipec::runtime {

HWY_EXPORT(verticalPass);
HWY_EXPORT(horizontalPass);

void resampleVertically(const Rows<const uint8_t> &source, const Rows<uint8_t> &target,
                        int64_t firstRow, const AxisFilter<int16_t> &filter) {
  HWY_DYNAMIC_DISPATCH(verticalPass)(source, target, firstRow, filter);
}

void resampleHorizontally(const Rows<const uint8_t> &source, const Rows<uint8_t> &target,
                          int64_t channels, const AxisFilter<int16_t> &filter, uint8_t *scratch) {
  HWY_DYNAMIC_DISPATCH(horizontalPass)(source, target, channels, filter, scratch);
}

} // namespace pipec::runtime
#endif
