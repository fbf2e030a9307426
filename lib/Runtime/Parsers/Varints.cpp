// Finds the last byte of each number in a block at once, then squeezes each out of one word.

#include "Parsers/Varints.h"

#include <protozero/varint.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kBlockBytes = 64;
constexpr uint64_t kEachByte = 0x0101010101010101;

/// The bits of value in a number of each length.
constexpr auto kValueBits = [] {
  std::array<uint64_t, kWordBytes + 1> bits{};
  for (size_t length = 1; length < bits.size(); ++length)
    bits[length] = bits[length - 1] << 8 | 0x7F;
  return bits;
}();

uint64_t loadWord(const char *bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// A 1 in each byte that ends a number.
uint64_t markEnds(uint64_t word) { return ~word >> 7 & kEachByte; }

/// A bit for each of the first `size` bytes of a block that ends a number.
uint64_t findEnds(const char *block, size_t size) {
  constexpr uint64_t kGatherBytes = 0x0102040810204080;
  uint64_t ends = 0;
  for (size_t at = 0; at < kBlockBytes; at += kWordBytes)
    ends |= markEnds(loadWord(block + at)) * kGatherBytes >> 56 << at;
  return ends & UINT64_MAX >> (kBlockBytes - size);
}

/// Joins the seven bits of each byte.
uint64_t squeeze(uint64_t word) {
  word -= (word & 0x7F007F007F007F00) >> 1;
  word -= 3 * ((word & 0x3FFF00003FFF0000) >> 2);
  return (word >> 32 << 28) + static_cast<uint32_t>(word);
}

template <typename Integer>
std::byte *storeAs(std::string_view &run, std::byte *to) {
  // The last word of a block may start at its last byte.
  std::array<char, 2 * kBlockBytes> padded{};
  while (!run.empty()) {
    const char *block = run.data();
    if (run.size() < kBlockBytes + kWordBytes)
      block = static_cast<const char *>(std::memcpy(padded.data(), block, run.size()));
    size_t start = 0;
    uint64_t ends = findEnds(block, std::min(run.size(), kBlockBytes));
    if (ends == 0)
      throw protozero::varint_too_long_exception();
    for (; ends != 0; ends &= ends - 1, to += sizeof(Integer)) {
      size_t end = std::countr_zero(ends) + 1;
      const char *at = block + start;
      auto value = static_cast<int64_t>(end - start <= kWordBytes
                                            ? squeeze(loadWord(at) & kValueBits[end - start])
                                            : protozero::decode_varint(&at, block + end));
      if (!std::in_range<Integer>(value)) [[unlikely]] {
        run.remove_prefix(start);
        return to;
      }
      auto narrow = static_cast<Integer>(value);
      std::memcpy(to, &narrow, sizeof narrow);
      start = end;
    }
    run.remove_prefix(start);
  }
  return to;
}

} // namespace

int64_t countVarints(std::string_view run) {
  uint64_t count = 0;
  for (; run.size() >= kWordBytes; run.remove_prefix(kWordBytes))
    count += markEnds(loadWord(&run.front())) * kEachByte >> 56;
  for (char byte : run)
    count += (byte & 0x80) == 0;
  return static_cast<int64_t>(count);
}

std::byte *storeVarints(ScalarType type, std::string_view &run, std::byte *to) {
  switch (type) {
  case ScalarType::U8:
    return storeAs<uint8_t>(run, to);
  case ScalarType::U16:
    return storeAs<uint16_t>(run, to);
  case ScalarType::U32:
    return storeAs<uint32_t>(run, to);
  case ScalarType::I8:
    return storeAs<int8_t>(run, to);
  case ScalarType::I16:
    return storeAs<int16_t>(run, to);
  case ScalarType::I32:
    return storeAs<int32_t>(run, to);
  case ScalarType::I64:
    return storeAs<int64_t>(run, to);
  default:
    return to;
  }
}

} // namespace pipec::runtime
