// Reads numbers as spreadsheets write them: with decimal commas, and with groups of thousands.

#ifndef PIPEC_RUNTIME_TABLES_CSV_NUMBERS_H
#define PIPEC_RUNTIME_TABLES_CSV_NUMBERS_H

#include "Parsers/Scalars.h"

#include <optional>

namespace pipec::runtime {

/// Whether a cell is empty, or says that there is no value, as "NA" and "null" do.
bool meansMissing(std::string_view cell);

/// The decimal mark without which `cell` would be no number, if there is one.
std::optional<char> provenDecimalMark(std::string_view cell);

/// Settles "1,234" and "1.234", which are numbers under either mark.
struct CsvNumbers {
  enum class Basis {
    Unknown,  ///< Both are errors.
    Assumed,  ///< A point makes a fraction, unless an integer is wanted.
    Detected, ///< `mark` makes a fraction, and the other is an error.
    Given,    ///< `mark` makes a fraction, and the other groups thousands. A "1,234.5" proves this.
  };

  char mark = '.';
  Basis basis = Basis::Assumed;

  /// The usual spellings, quickly. `type` is no string.
  [[gnu::always_inline]] bool parsePlain(ScalarType type, std::string_view text,
                                         std::byte *cell) const {
    if (basis == Basis::Unknown && text.find('.') != std::string_view::npos)
      return false;
    return parseShort(type, text, cell) || parseScalar(type, text, cell, mark) == Parsed::Fine;
  }

  /// All spellings. Returns what is wrong.
  std::optional<std::string> parse(ScalarType type, std::string_view text, std::byte *cell) const;

private:
  /// Most cells have a few digits and no exponent. If those and the power of ten are exact in the
  /// type, their quotient is correctly rounded.
  [[gnu::always_inline]] bool parseShort(ScalarType type, std::string_view text,
                                         std::byte *cell) const {
    constexpr size_t kMostDigits = 18;
    static constexpr double kPowers[] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,
                                         1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17};
    bool isNegative = text.starts_with('-');
    const char *at = text.data() + isNegative, *end = text.data() + text.size();
    if (at == end || static_cast<size_t>(end - at) > kMostDigits)
      return false;
    int64_t digits = 0;
    auto takeDigits = [&] {
      const char *start = at;
      for (; at < end && *at >= '0' && *at <= '9'; ++at)
        digits = digits * 10 + (*at - '0');
      return at - start;
    };
    auto store = [&](auto value) {
      value *= 1 - 2 * isNegative;
      std::memcpy(cell, &value, sizeof value);
      return true;
    };
    if (takeDigits() == 0)
      return false;
    if (!isFloatType(type))
      return at == end &&
             (type == ScalarType::I64 ? store(digits)
                                      : storeInteger(type, isNegative ? -digits : digits, cell));
    int64_t places = at < end && *at == mark ? (++at, takeDigits()) : 0;
    if (at != end)
      return false;
    if (type == ScalarType::F32 && digits <= 1 << 24 && places <= 10)
      return store(static_cast<float>(digits) / static_cast<float>(kPowers[places]));
    return type == ScalarType::F64 && digits <= int64_t{1} << 53 &&
           store(static_cast<double>(digits) / kPowers[places]);
  }
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_NUMBERS_H
