// How a profile spells its figures.

#include "Profile/Wording.h"

#include "pipec/Support/JsonString.h"

#include <fmt/core.h>

#include <cmath>

namespace pipec::runtime {

std::string spellLines(std::span<const int> lines) {
  std::string text;
  for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1)
      ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", lines[first]);
    if (last > first)
      text += fmt::format("-{}", lines[last]);
  }
  return text;
}

std::string spellShare(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string spellRate(double rate) {
  if (rate < 100)
    return fmt::format("{:.3g}", rate);
  double unit = std::pow(10, std::floor(std::log10(rate)) - 2);
  return withCommas(std::llround(std::round(rate / unit) * unit));
}

std::string quoteJson(std::string_view text) {
  std::string quoted;
  appendJsonString(quoted, printable(text));
  return quoted;
}

} // namespace pipec::runtime
