// The vectorised part of ByteFinder.

#include "Tables/ByteFinder.h"

// The targets that are wider than AVX2 are the lower bits.
#define HWY_DISABLED_TARGETS ((HWY_AVX2 - 1) | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Tables/ByteFinder.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pipec::runtime::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// The block has at least `MostLanes` bytes. Its last vector overlaps the one before.
template <size_t MostLanes>
HWY_INLINE uint64_t matchVectors(const uint8_t *block, size_t size, uint8_t a, uint8_t b,
                                 uint8_t c) {
  hn::CappedTag<uint8_t, MostLanes> tag;
  uint64_t matches = 0;
  for (size_t next = 0; next < size; next += hn::Lanes(tag)) {
    size_t offset = std::min(next, size - hn::Lanes(tag));
    auto bytes = hn::LoadU(tag, block + offset);
    auto found = hn::Or(hn::Or(hn::Eq(bytes, hn::Set(tag, a)), hn::Eq(bytes, hn::Set(tag, b))),
                        hn::Eq(bytes, hn::Set(tag, c)));
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, found, reinterpret_cast<uint8_t *>(&bits));
    matches |= bits << offset;
  }
  return matches;
}

uint64_t matchBlock(const uint8_t *block, size_t size, uint8_t a, uint8_t b, uint8_t c) {
  if (size >= 32)
    return matchVectors<32>(block, size, a, b, c);
  if (size >= 8)
    return matchVectors<8>(block, size, a, b, c);
  return matchVectors<1>(block, size, a, b, c);
}

} // namespace
} // namespace pipec::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pipec::runtime {

HWY_EXPORT(matchBlock);

uint64_t ByteFinder::match(const char *block, size_t size, char a, char b, char c) {
  return HWY_DYNAMIC_DISPATCH(matchBlock)(reinterpret_cast<const uint8_t *>(block), size, a, b, c);
}

} // namespace pipec::runtime
#endif
