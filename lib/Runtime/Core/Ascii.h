// Letter case in names and keywords, whatever the locale.

#ifndef PIPEC_RUNTIME_CORE_ASCII_H
#define PIPEC_RUNTIME_CORE_ASCII_H

#include <algorithm>
#include <string>
#include <string_view>

namespace pipec::runtime {

inline char lowerLetter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }

inline std::string lowerCase(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lowerLetter);
  return result;
}

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_ASCII_H
