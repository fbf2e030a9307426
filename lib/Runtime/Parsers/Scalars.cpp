// Reads numbers and truth values, whatever the locale.

#include "Parsers/Scalars.h"

#include "Core/Ascii.h"
#include "Core/Half.h"

#include <fast_float/fast_float.h>
#include <fmt/core.h>
#include <utf8proc.h>

#include <charconv>
#include <utility>

namespace pipec::runtime {
namespace {

using enum ScalarType;

template <typename T>
bool store(T value, std::byte *cell) {
  std::memcpy(cell, &value, sizeof value);
  return true;
}

template <typename T>
bool storeIfFits(int64_t value, std::byte *cell) {
  return std::in_range<T>(value) && store(static_cast<T>(value), cell);
}

Parsed parseInteger(ScalarType type, std::string_view text, std::byte *cell, char point) {
  int64_t value = 0;
  const char *first = text.data(), *last = first + text.size();
  auto [end, error] = std::from_chars(first, last, value);
  bool isWhole = end == last || (last - end == 2 && end[0] == point && end[1] == '0');
  if (error == std::errc::invalid_argument || !isWhole)
    return Parsed::Malformed;
  return error == std::errc() && storeInteger(type, value, cell) ? Parsed::Fine
                                                                 : Parsed::OutOfRange;
}

template <typename Real>
Parsed parseReal(ScalarType type, std::string_view text, std::byte *cell, char point) {
  Real value = 0;
  const char *first = text.data(), *last = first + text.size();
  auto [end, error] = fast_float::from_chars_advanced(
      first, last, value, fast_float::parse_options(fast_float::chars_format::general, point));
  if (error == std::errc::invalid_argument || end != last)
    return Parsed::Malformed;
  bool overflows = std::isinf(value) && text.find_first_of("iI") == std::string_view::npos;
  return !overflows && storeReal(type, value, cell) ? Parsed::Fine : Parsed::OutOfRange;
}

Parsed parseBool(std::string_view text, std::byte *cell) {
  auto matches = [&](std::string_view word) {
    return std::ranges::equal(text, word, {}, lowerLetter);
  };
  bool isTrue = matches("1") || matches("true") || matches("t") || matches("yes");
  if (!isTrue && !matches("0") && !matches("false") && !matches("f") && !matches("no"))
    return Parsed::Malformed;
  store(isTrue, cell);
  return Parsed::Fine;
}

} // namespace

bool storeInteger(ScalarType type, int64_t value, std::byte *cell) {
  switch (type) {
  case Bool:
    return (value == 0 || value == 1) && store(value == 1, cell);
  case U8:
    return storeIfFits<uint8_t>(value, cell);
  case U16:
    return storeIfFits<uint16_t>(value, cell);
  case U32:
    return storeIfFits<uint32_t>(value, cell);
  case I8:
    return storeIfFits<int8_t>(value, cell);
  case I16:
    return storeIfFits<int16_t>(value, cell);
  case I32:
    return storeIfFits<int32_t>(value, cell);
  case I64:
    return store(value, cell);
  case F32:
    return store(static_cast<float>(value), cell);
  default:
    return storeReal(type, static_cast<double>(value), cell);
  }
}

bool storeReal(ScalarType type, double value, std::byte *cell) {
  if (type == F64)
    return store(value, cell);
  if (type == F32) {
    auto narrow = static_cast<float>(value);
    return std::isinf(narrow) == std::isinf(value) && store(narrow, cell);
  }
  std::optional<uint16_t> half = toHalf(value, type);
  return half && store(*half, cell);
}

Parsed parseScalar(ScalarType type, std::string_view text, std::byte *cell, char point) {
  if (type == String) {
    storeString(text, cell);
    return Parsed::Fine;
  }
  text = trimSpace(text);
  if (type == Bool)
    return parseBool(text, cell);
  if (text.starts_with('+') && !text.starts_with("+-") && !text.starts_with("++"))
    text.remove_prefix(1);
  if (!isFloatType(type))
    return parseInteger(type, text, cell, point);
  return type == F32 ? parseReal<float>(type, text, cell, point)
                     : parseReal<double>(type, text, cell, point);
}

std::string describeFault(Parsed fault, ScalarType type, std::string_view text) {
  if (fault == Parsed::OutOfRange)
    return fmt::format("{} is out of range for {}", quoteData(text), scalarName(type));
  const char *wanted = isFloatType(type) ? "a number" : "an integer";
  return fmt::format("{} is not {}", quoteData(text), type == Bool ? "true or false" : wanted);
}

std::string escapeData(std::string_view bytes) {
  constexpr size_t kMostBytes = 60;
  std::string text;
  while (!bytes.empty() && text.size() <= kMostBytes) {
    int32_t code = 0;
    auto size = utf8proc_iterate(reinterpret_cast<const uint8_t *>(bytes.data()),
                                 static_cast<int64_t>(bytes.size()), &code);
    bool isPrintable = size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC &&
                       utf8proc_category(code) != UTF8PROC_CATEGORY_CF;
    if (isPrintable)
      text += bytes.substr(0, size);
    else
      text += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes.front()));
    bytes.remove_prefix(isPrintable ? size : 1);
  }
  return bytes.empty() ? text : text + "...";
}

std::string_view trimSpace(std::string_view text) {
  auto isSpace = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && isSpace(text.front()))
    text.remove_prefix(1);
  while (!text.empty() && isSpace(text.back()))
    text.remove_suffix(1);
  return text;
}

} // namespace pipec::runtime
