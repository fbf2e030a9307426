// Makes any bytes safe to show. The compiler and the runtime share it, and link nothing for it.

#ifndef PIPEC_SUPPORT_PRINTABLE_H
#define PIPEC_SUPPORT_PRINTABLE_H

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace pipec {

struct CodePoint {
  uint32_t value;
  size_t length;
};

/// The character that starts `bytes`, or the surrogate that stands for its first byte.
inline CodePoint decodeUtf8(std::string_view bytes) {
  auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80)
    return {lead, 1};
  CodePoint escaped = {0xDC00U + lead, 1};
  size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > bytes.size())
    return escaped;

  uint32_t value = lead & (0x7FU >> length);
  for (char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80)
      return escaped;
    value = value << 6 | (byte & 0x3F);
  }
  constexpr uint32_t kSmallest[] = {0x80, 0x800, 0x10000};
  bool valid = value >= kSmallest[length - 2] && value <= 0x10FFFF && (value >> 11) != 0x1B;
  return valid ? CodePoint{value, length} : escaped;
}

/// Controls, surrogates, the separators of lines and paragraphs, and what turns text around.
inline bool isUnprintable(uint32_t value) {
  if (value < 0xA0)
    return value < 0x20 || value >= 0x7F;
  return value == 0x061C || value == 0x200E || value == 0x200F ||
         (value >= 0x2028 && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069) ||
         (value >= 0xD800 && value < 0xE000);
}

/// One line of valid UTF-8, with all that is unprintable but tabs escaped as in a program's
/// strings. Backslashes stay, so a second application changes nothing.
inline std::string printable(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  while (!bytes.empty()) {
    auto [value, length] = decodeUtf8(bytes);
    if (value == '\t' || !isUnprintable(value))
      text += bytes.substr(0, length);
    else if (value == '\n')
      text += "\\n";
    else
      for (unsigned char byte : bytes.substr(0, length))
        text += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    bytes.remove_prefix(length);
  }
  return text;
}

/// The same, but a line that has `mark` in it stays a line of its own, as all do by default.
inline std::string printableLines(std::string_view bytes, std::string_view mark = {}) {
  std::string text;
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = bytes.find('\n', start);
    std::string_view line = bytes.substr(start, end - start);
    if (start > 0)
      text += line.find(mark) == std::string_view::npos ? "\\n" : "\n";
    text += printable(line);
  }
  return text;
}

/// An error or a warning: one line, and one for each of its notes.
inline std::string printableMessage(std::string_view bytes) {
  return printableLines(bytes, ": note: ");
}

} // namespace pipec

#endif // PIPEC_SUPPORT_PRINTABLE_H
