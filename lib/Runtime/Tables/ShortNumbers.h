// Reads the numbers that most cells hold, with no branch that depends on their length or sign.

#ifndef PIPEC_RUNTIME_TABLES_SHORT_NUMBERS_H
#define PIPEC_RUNTIME_TABLES_SHORT_NUMBERS_H

#include "Parsers/Scalars.h"

#include <bit>

namespace pipec::runtime {

/// Does what parseScalar does, for a minus and up to 8 digits, one of which may be `mark`. Returns
/// false for anything else. 8 bytes must be readable behind `text`.
[[gnu::always_inline]] inline bool parseShortNumber(ScalarType type, std::string_view text,
                                                    char mark, std::byte *cell) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  static constexpr double kPowers[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  if (text.empty())
    return false;
  bool isNegative = text[0] == '-';
  size_t size = text.size() - isNegative;
  if (size == 0 || size > 8)
    return false;

  // A digit's value in each byte, the last in the highest.
  uint64_t digits = 0;
  std::memcpy(&digits, text.data() + isNegative, sizeof digits);
  digits = (digits ^ '0' * kEachByte) << (64 - 8 * size);
  int places = 0;
  if (uint64_t others = ((digits + (0x80 - 10) * kEachByte) | digits) & 0x80 * kEachByte) {
    int shift = std::countr_zero(others) - 7;
    if (!isFloatType(type) || size == 1 || (others & (others - 1)) != 0 ||
        static_cast<char>(digits >> shift) != (mark ^ '0'))
      return false;
    digits = (digits & ~uint64_t{0xFF} << shift) | (digits & ~(~uint64_t{0} << shift)) << 8;
    places = 7 - shift / 8;
  }
  // Joins neighbours into pairs, fours and all eight.
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  int64_t whole = static_cast<uint32_t>(digits * 10000 + (digits >> 32));

  int sign = 1 - 2 * isNegative;
  auto store = [&](auto value) {
    value *= sign;
    std::memcpy(cell, &value, sizeof value);
    return true;
  };
  // A quotient of exact values is correctly rounded, and 7 digits are exact in a float.
  if (type == ScalarType::F32)
    return store(static_cast<float>(whole) / static_cast<float>(kPowers[places]));
  if (type == ScalarType::F64)
    return store(static_cast<double>(whole) / kPowers[places]);
  if (type == ScalarType::I64)
    return store(whole);
  return !isFloatType(type) && storeInteger(type, sign * whole, cell);
}

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_SHORT_NUMBERS_H
