// ASCII takes a short way, and utf8proc knows the rest.

#include "Builtins/Unicode.h"

#include <utf8proc.h>

#include <algorithm>

namespace pipec::runtime {
namespace {

/// A byte that starts no valid sequence is a character by itself, with the code kInvalid.
struct Character {
  int32_t code;
  size_t size;
};
constexpr int32_t kInvalid = -1;

bool isAscii(char byte) { return (byte & 0x80) == 0; }

Character firstOf(std::string_view text) {
  if (isAscii(text.front()))
    return {text.front(), 1};
  int32_t code = 0;
  auto size = utf8proc_iterate(reinterpret_cast<const uint8_t *>(text.data()),
                               static_cast<int64_t>(text.size()), &code);
  return size > 0 ? Character{code, static_cast<size_t>(size)} : Character{kInvalid, 1};
}

Character lastOf(std::string_view text) {
  size_t size = 1;
  while (size < std::min<size_t>(text.size(), 4) && (text[text.size() - size] & 0xC0) == 0x80)
    ++size;
  Character last = firstOf(text.substr(text.size() - size));
  return last.size == size ? last : Character{kInvalid, 1};
}

bool isSpace(int32_t code) {
  if (code < 0x80)
    return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  utf8proc_category_t category = utf8proc_category(code);
  return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/// Whether the nearest character at one end of `text`, apart from accents, apostrophes and the
/// like, is a letter that has a case.
bool hasLetterAt(std::string_view text, bool atFront) {
  constexpr std::u32string_view kInsideWords = U"'.:\u00B7\u0387\u2018\u2019";
  while (!text.empty()) {
    auto [code, size] = atFront ? firstOf(text) : lastOf(text);
    switch (code == kInvalid ? UTF8PROC_CATEGORY_CN : utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
      return true;
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_SK:
    case UTF8PROC_CATEGORY_CF:
      break;
    default:
      if (kInsideWords.find(code) == std::u32string_view::npos)
        return false;
    }
    text = text.substr(atFront ? size : 0, text.size() - size);
  }
  return false;
}

} // namespace

std::string_view toLowerCase(std::string_view text, Arena &memory) {
  constexpr int32_t kDottedI = 0x130, kDotAbove = 0x307, kSigma = 0x3A3, kFinalSigma = 0x3C2;
  auto isUpper = [](char byte) { return byte >= 'A' && byte <= 'Z'; };
  auto lower = [&](char byte) { return isUpper(byte) ? static_cast<char>(byte | 0x20) : byte; };
  // No early exit, so that the loop is vectorised.
  uint8_t hasUpper = 0, allBits = 0;
  for (char byte : text) {
    hasUpper |= static_cast<uint8_t>(isUpper(byte));
    allBits |= byte;
  }
  if (isAscii(static_cast<char>(allBits))) {
    if (hasUpper == 0)
      return text;
    auto *start = reinterpret_cast<char *>(memory.allocate(text.size(), 1));
    return {start, std::ranges::transform(text, start, lower).out};
  }

  // At most, a character of two bytes becomes three.
  auto *start = reinterpret_cast<char *>(memory.allocate(text.size() + text.size() / 2, 1));
  char *end = start;
  auto append = [&](int32_t code) {
    end += utf8proc_encode_char(code, reinterpret_cast<uint8_t *>(end));
  };
  for (size_t at = 0; at < text.size();) {
    auto [code, size] = firstOf(text.substr(at));
    if (size == 1)
      *end++ = lower(text[at]);
    else if (code == kSigma && hasLetterAt(text.substr(0, at), /*atFront=*/false) &&
             !hasLetterAt(text.substr(at + size), /*atFront=*/true))
      append(kFinalSigma);
    else
      append(utf8proc_tolower(code));
    if (code == kDottedI)
      append(kDotAbove);
    at += size;
  }
  return {start, end};
}

std::string_view stripSpace(std::string_view text) {
  while (!text.empty() && isSpace(firstOf(text).code))
    text.remove_prefix(firstOf(text).size);
  while (!text.empty() && isSpace(lastOf(text).code))
    text.remove_suffix(lastOf(text).size);
  return text;
}

std::string_view takeWord(std::string_view &text) {
  auto takeWhile = [&](bool space) {
    std::string_view before = text;
    while (!text.empty()) {
      auto [code, size] = firstOf(text);
      if (isSpace(code) != space)
        break;
      text.remove_prefix(size);
    }
    return before.substr(0, before.size() - text.size());
  };
  takeWhile(true);
  return takeWhile(false);
}

} // namespace pipec::runtime
