// Reads counts, sizes and durations.

#include "pipec/Cli/Units.h"

#include "pipec/Runtime/Error.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

namespace pipec::cli {
namespace {

struct Unit {
  std::string_view suffix;
  double scale;
};

constexpr Unit kSizeUnits[] = {{"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},
                               {"kib", 0x1p10}, {"m", 0x1p20},  {"mb", 0x1p20},  {"mib", 0x1p20},
                               {"g", 0x1p30},   {"gb", 0x1p30}, {"gib", 0x1p30}, {"t", 0x1p40},
                               {"tb", 0x1p40},  {"tib", 0x1p40}};

constexpr Unit kDurationUnits[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 6e10}};

/// A number that is not negative, times the unit that follows it. Zero needs no unit.
std::optional<int64_t> parseScaled(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || std::signbit(number))
    return std::nullopt;
  if (number == 0 && rest == text.end())
    return 0;

  std::string suffix(rest, text.end());
  for (char &letter : suffix)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  if (unit == units.end() || number * unit->scale >= 0x1p63)
    return std::nullopt;
  return std::llround(number * unit->scale);
}

[[noreturn]] void refuse(std::string_view option, std::string_view wanted, std::string_view text) {
  throw Error(ErrorKind::Usage, fmt::format("{} needs {}, but got '{}'", option, wanted, text));
}

} // namespace

uint64_t parseCount(std::string_view option, std::string_view text, uint64_t minimum,
                    uint64_t maximum) {
  uint64_t count = 0;
  auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || rest != text.end() || count < minimum || count > maximum)
    refuse(option, fmt::format("a whole number from {} to {}", minimum, maximum), text);
  return count;
}

int64_t parseSize(std::string_view option, std::string_view text) {
  if (std::optional<int64_t> bytes = parseScaled(text, kSizeUnits))
    return *bytes;
  refuse(option, "a size such as 512M (the units are K, M, G and T)", text);
}

std::chrono::nanoseconds parseDuration(std::string_view option, std::string_view text) {
  if (std::optional<int64_t> nanoseconds = parseScaled(text, kDurationUnits))
    return std::chrono::nanoseconds(*nanoseconds);
  refuse(option, "a duration such as 10ms (the units are ns, us, ms, s and min)", text);
}

} // namespace pipec::cli
