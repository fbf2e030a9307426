// Turns text and wide numbers into the cell of a scalar type, and checks the range.

#ifndef PIPEC_RUNTIME_PARSERS_SCALARS_H
#define PIPEC_RUNTIME_PARSERS_SCALARS_H

#include "pipec/Abi.h"
#include "pipec/Runtime/Tensor.h"

#include <cstring>
#include <string>

namespace pipec::runtime {

inline bool isFloatType(ScalarType type) {
  return type >= ScalarType::F16 && type <= ScalarType::F64;
}

inline void storeString(std::string_view text, std::byte *cell) {
  PipecString string{text.data(), static_cast<int64_t>(text.size())};
  std::memcpy(cell, &string, sizeof string);
}

/// For any type but a string. Returns false if it cannot hold `value`. A bool holds 0 and 1.
bool storeInteger(ScalarType type, int64_t value, std::byte *cell);

/// For a type of floats. Rounds to the nearest, and returns false if a finite value overflows.
bool storeReal(ScalarType type, double value, std::byte *cell);

enum class Parsed { Fine, Malformed, OutOfRange };

/// A string's cell points to `text` as it is. Anything else may have ASCII white space around it:
///   - an integer is decimal, with an optional sign, and may end in ".0" as pandas writes it;
///   - a float is as in C, but decimal, with `point` for the point; also "inf", "infinity", "nan";
///   - a bool is true, false, t, f, yes, no, 1 or 0, in any case.
Parsed parseScalar(ScalarType type, std::string_view text, std::byte *cell, char point = '.');

/// As in "'abc' is not an integer" and "'300' is out of range for u8".
std::string describeFault(Parsed fault, ScalarType type, std::string_view text);

/// For a message: cut if it is long, and with escapes for what is not printable.
std::string escapeData(std::string_view bytes);
inline std::string quoteData(std::string_view bytes) { return "'" + escapeData(bytes) + "'"; }

/// Without the ASCII white space at its ends.
std::string_view trimSpace(std::string_view text);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_SCALARS_H
