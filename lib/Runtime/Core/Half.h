// Rounds to the floats of 16 bits.

#ifndef PIPEC_RUNTIME_CORE_HALF_H
#define PIPEC_RUNTIME_CORE_HALF_H

#include "pipec/Runtime/Tensor.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace pipec::runtime {

/// The bits of the nearest f16 or bf16, ties to even, or nothing if a finite value overflows.
inline std::optional<uint16_t> toHalf(double value, ScalarType type) {
  int fractionBits = type == ScalarType::F16 ? 10 : 7;
  int bias = (1 << (14 - fractionBits)) - 1;
  int infinity = (2 * bias + 1) << fractionBits;
  int sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value))
    return sign | infinity | (std::isnan(value) ? 1 << (fractionBits - 1) : 0);
  int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
  int64_t bits = std::lrint(std::ldexp(std::fabs(value), fractionBits - exponent)) +
                 ((exponent + bias - 1) << fractionBits);
  return bits < infinity ? std::optional<uint16_t>(sign | bits) : std::nullopt;
}

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_HALF_H
