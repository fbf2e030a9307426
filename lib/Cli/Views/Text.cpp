// Measures, pads, cuts and wraps text.

#include "Views/Text.h"

#include "pipec/Support/Printable.h"

#include <utf8proc.h>

#include <algorithm>

namespace pipec::cli {
namespace {

constexpr std::string_view kEllipsis = "...";

/// Takes the first character off the text, and gives its width.
size_t takeCharacter(std::string_view &text) {
  auto [value, length] = decodeUtf8(text);
  text.remove_prefix(length);
  return value < 0x80 ? 1 : utf8proc_charwidth(static_cast<utf8proc_int32_t>(value));
}

std::string blanksFor(std::string_view text, size_t width) {
  std::string blanks(width - std::min(width, widthOf(text)), ' ');
  return blanks;
}

/// The bytes before the first place at which a line may break.
size_t measureWord(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    depth += (text[at] == '[') - (text[at] == ']');
    if (at > 0 && text[at] == ' ' && depth <= 0 && text[at - 1] != ':')
      return at;
  }
  return text.size();
}

} // namespace

size_t widthOf(std::string_view text) {
  size_t width = 0;
  while (!text.empty())
    width += takeCharacter(text);
  return width;
}

std::string alignLeft(std::string_view text, size_t width) {
  return std::string(text) + blanksFor(text, width);
}

std::string alignRight(std::string_view text, size_t width) {
  return blanksFor(text, width).append(text);
}

std::string keepStart(std::string_view text, size_t width) {
  if (widthOf(text) <= width)
    return std::string(text);
  std::string_view rest = text;
  size_t bytes = 0;
  for (size_t used = kEllipsis.size(); (used += takeCharacter(rest)) <= width;)
    bytes = text.size() - rest.size();
  return std::string(text.substr(0, bytes)).append(kEllipsis);
}

std::string keepEnd(std::string_view text, size_t width) {
  size_t left = widthOf(text);
  if (left <= width)
    return std::string(text);
  while (!text.empty() && left + kEllipsis.size() > width)
    left -= takeCharacter(text);
  return std::string(kEllipsis).append(text);
}

std::vector<std::string> wrap(std::string_view text, size_t width, size_t mostLines) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    size_t end = lines.size() + 1 == mostLines ? text.size() : measureWord(text);
    while (end < text.size()) {
      size_t further = end + measureWord(text.substr(end));
      if (widthOf(text.substr(0, further)) > width)
        break;
      end = further;
    }
    lines.push_back(keepStart(text.substr(0, end), width));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

void appendLine(std::string &out, std::string_view line) {
  out.append(line.substr(0, line.find_last_not_of(' ') + 1)) += '\n';
}

} // namespace pipec::cli
