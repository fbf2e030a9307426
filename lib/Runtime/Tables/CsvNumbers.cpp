#include "Tables/CsvNumbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pipec::runtime {
namespace {

/// pandas' defaults, and what SQL dumps write.
constexpr std::string_view kMissingMarks[] = {
    "",     "NA",   "N/A",  "n/a",      "NaN", "nan",    "-NaN",    "-nan",    "NULL",     "null",
    "None", "<NA>", "#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "\\N"};

/// Never a decimal mark: spaces of several widths, and the Swiss apostrophes.
constexpr std::string_view kGroupMarks[] = {" ", "\u00A0", "\u202F", "\u2009", "'", "\u2019"};

bool consume(std::string_view &text, std::string_view prefix) {
  bool isThere = text.starts_with(prefix);
  text.remove_prefix(isThere ? prefix.size() : 0);
  return isThere;
}

size_t moveDigits(std::string_view &from, std::string &to) {
  size_t count = std::min(from.find_first_not_of("0123456789"), from.size());
  to += from.substr(0, count);
  from.remove_prefix(count);
  return count;
}

/// Replaces the full-width forms of ASCII, U+FF01 to U+FF3F, that East Asian keyboards type.
std::string narrow(std::string_view text) {
  std::string narrowed;
  for (; !text.empty(); text.remove_prefix(1))
    narrowed +=
        text.size() > 2 && consume(text, "\xEF\xBC") ? static_cast<char>(text[0] - 0x60) : text[0];
  return narrowed;
}

/// The number as C spells it, if `text` is one with this decimal mark.
std::optional<std::string> respell(std::string_view cell, char mark) {
  std::string narrowed = narrow(cell), plain;
  std::string_view text = narrowed;
  // Accounts write -1 as "(1)" or "1-".
  if (text.ends_with(')') ? consume(text, "(") : text.ends_with('-')) {
    text.remove_suffix(1);
    plain = "-";
  } else if (consume(text, "-") || consume(text, "\u2212")) {
    plain = "-";
  } else {
    consume(text, "+");
  }
  bool startsWithZero = text.starts_with('0');
  size_t digits = moveDigits(text, plain);
  if (digits >= 1 && digits <= 3 && !startsWithZero) {
    std::string_view group = mark == '.' ? "," : ".";
    for (std::string_view other : kGroupMarks)
      group = text.starts_with(other) ? other : group;
    while (consume(text, group))
      if (moveDigits(text, plain) != 3)
        return std::nullopt;
  }
  if (consume(text, {&mark, 1}))
    digits += moveDigits(text, plain += '.');
  if (consume(text, "e") || consume(text, "E")) {
    plain += consume(text, "-") ? "e-" : (consume(text, "+"), "e");
    if (moveDigits(text, plain) == 0)
      return std::nullopt;
  }
  return digits > 0 && text.empty() ? std::optional(plain) : std::nullopt;
}

/// An integer may be spelt as a float, as by numpy.savetxt, if that is too small to be rounded.
Parsed parseRespelt(ScalarType type, const std::string &plain, std::byte *cell) {
  Parsed result = parseScalar(type, plain, cell);
  double real = 0;
  if (result != Parsed::Malformed ||
      parseScalar(ScalarType::F64, plain, reinterpret_cast<std::byte *>(&real)) != Parsed::Fine ||
      real != std::trunc(real) || std::fabs(real) >= 0x1p53)
    return result;
  if (storeInteger(type, static_cast<int64_t>(real), cell))
    return Parsed::Fine;
  return type == ScalarType::Bool ? Parsed::Malformed : Parsed::OutOfRange;
}

} // namespace

bool meansMissing(std::string_view cell) {
  return std::ranges::find(kMissingMarks, trimSpace(cell)) != std::end(kMissingMarks);
}

std::optional<char> provenDecimalMark(std::string_view cell) {
  cell = trimSpace(cell);
  if (cell.find_first_of(".,") == std::string_view::npos)
    return std::nullopt;
  bool suitsPoint = respell(cell, '.').has_value(), suitsComma = respell(cell, ',').has_value();
  return suitsPoint == suitsComma ? std::nullopt : std::optional(suitsPoint ? '.' : ',');
}

std::optional<std::string> CsvNumbers::parse(ScalarType type, std::string_view text,
                                             std::byte *cell) const {
  if (parsePlain(type, text, cell))
    return std::nullopt;
  text = trimSpace(text);
  std::optional<std::string> plain = respell(text, mark);
  std::optional<std::string> other = respell(text, mark == '.' ? ',' : '.');
  if (basis == Basis::Given && !plain && other)
    return fmt::format("{} is not a number with `decimal = \"{}\"`", quoteData(text), mark);
  if (basis != Basis::Given && plain && other && plain != other &&
      (basis != Basis::Detected || text.find(mark) == std::string_view::npos))
    return fmt::format("{} is ambiguous: it is {} with `decimal = \".\"` and {} with `decimal = "
                       "\",\"`; pass one of them",
                       quoteData(text), mark == '.' ? *plain : *other,
                       mark == '.' ? *other : *plain);
  Parsed result =
      plain || other ? parseRespelt(type, plain ? *plain : *other, cell) : Parsed::Malformed;
  return result == Parsed::Fine ? std::nullopt : std::optional(describeFault(result, type, text));
}

} // namespace pipec::runtime
