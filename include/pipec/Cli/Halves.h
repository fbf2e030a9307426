// Reads the floats of 16 bits.

#ifndef PIPEC_CLI_HALVES_H
#define PIPEC_CLI_HALVES_H

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace pipec::cli {

inline double widenF16(uint16_t bits) {
  int exponent = bits >> 10 & 0x1F;
  int fraction = bits & 0x3FF;
  if (exponent == 0x1F && fraction != 0)
    return std::numeric_limits<double>::quiet_NaN();
  double magnitude = exponent == 0x1F ? std::numeric_limits<double>::infinity()
                     : exponent == 0  ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction | 0x400, exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

inline double widenBF16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

} // namespace pipec::cli

#endif // PIPEC_CLI_HALVES_H
