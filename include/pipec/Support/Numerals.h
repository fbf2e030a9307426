// Writes numbers for people. The compiler and the runtime share it, and link nothing for it.

#ifndef PIPEC_SUPPORT_NUMERALS_H
#define PIPEC_SUPPORT_NUMERALS_H

#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

namespace pipec {

/// As in `1,234,567`.
inline std::string withCommas(int64_t count) {
  std::string text = std::to_string(count);
  size_t sign = count < 0 ? 1 : 0;
  for (size_t position = text.size(); position > sign + 3; position -= 3)
    text.insert(position - 3, 1, ',');
  return text;
}

/// As in `1 thread` or `2,000 threads`.
inline std::string withNoun(int64_t count, std::string_view noun) {
  return withCommas(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

/// For an amount of a few digits.
inline std::string withDecimals(double amount, int decimals) {
  char digits[32] = {};
  return {digits,
          std::to_chars(digits, std::end(digits), amount, std::chars_format::fixed, decimals).ptr};
}

/// As in `512 bytes` or `1.5 MiB`.
inline std::string spellBytes(int64_t bytes) {
  if (bytes < 1024)
    return std::to_string(bytes).append(bytes == 1 ? " byte" : " bytes");
  double amount = static_cast<double>(bytes) / 1024;
  const char *unit = "KMGTPE";
  for (; amount >= 1024; ++unit)
    amount /= 1024;
  return withDecimals(amount, 1).append({' ', *unit, 'i', 'B'});
}

/// As in `420 ns`, `12.5 ms`, `3.40 s` or `2 min 5 s`.
inline std::string spellSeconds(double seconds) {
  if (seconds <= 0)
    return "0 s";
  if (seconds >= 59.95) {
    int64_t whole = std::llround(seconds);
    if (whole < 3600)
      return std::to_string(whole / 60) + " min " + std::to_string(whole % 60) + " s";
    return std::to_string(whole / 3600) + " h " + std::to_string(whole / 60 % 60) + " min";
  }
  double amount = seconds;
  const char *unit = " s";
  for (const char *smaller : {" ms", " us", " ns"}) {
    if (amount >= 0.9995)
      break;
    amount *= 1000;
    unit = smaller;
  }
  return withDecimals(amount, amount < 9.995 ? 2 : amount < 99.95 ? 1 : 0).append(unit);
}

} // namespace pipec

#endif // PIPEC_SUPPORT_NUMERALS_H
