// Expands ranges, then globs.

#include "Sources/Paths.h"

#include "Core/Messages.h"
#include "Sources/File.h"

#include <algorithm>
#include <charconv>
#include <glob.h>
#include <optional>

namespace pipec::runtime {
namespace {

struct NumberRange {
  size_t begin = 0; ///< Where its braces are in the pattern.
  size_t end = 0;
  uint64_t first = 0;
  uint64_t last = 0;
  size_t width = 1;
};

std::optional<NumberRange> findRange(const std::string &pattern) {
  const char *end = pattern.data() + pattern.size();
  for (size_t at = 0; (at = pattern.find('{', at)) != std::string::npos; ++at) {
    NumberRange range{at};
    const char *first = pattern.data() + at + 1;
    auto [dots, firstError] = std::from_chars(first, end, range.first);
    if (firstError != std::errc() || !std::string_view(dots, end).starts_with(".."))
      continue;
    const char *last = dots + 2;
    auto [brace, lastError] = std::from_chars(last, end, range.last);
    if (lastError != std::errc() || *brace != '}')
      continue;
    range.end = brace + 1 - pattern.data();
    if ((*first == '0' && dots - first > 1) || (*last == '0' && brace - last > 1))
      range.width = std::max(dots - first, brace - last);
    return range;
  }
  return std::nullopt;
}

void expandGlob(const std::string &pattern, std::vector<std::string> &paths) {
  glob_t matches = {};
  size_t before = paths.size();
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) == 0)
    paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  if (paths.size() == before)
    throw dataError("no file matches '{}'", pattern);
  std::sort(paths.begin() + before, paths.end());
}

void expand(const std::string &pattern, std::vector<std::string> &paths) {
  if (fileExists(pattern))
    return paths.push_back(pattern);
  int reason = errno;
  if (std::optional<NumberRange> range = findRange(pattern)) {
    for (uint64_t number = range->first;; number < range->last ? ++number : --number) {
      expand(fmt::format("{}{:0{}}{}", pattern.substr(0, range->begin), number, range->width,
                         pattern.substr(range->end)),
             paths);
      if (number == range->last)
        return;
    }
  }
  if (pattern.find_first_of("*?[") == std::string::npos)
    throw dataError("cannot open '{}': {}", pattern, systemMessage(reason));
  expandGlob(pattern, paths);
}

} // namespace

std::vector<std::string> expandPaths(const std::vector<std::string> &patterns) {
  std::vector<std::string> paths;
  for (const std::string &pattern : patterns)
    expand(pattern, paths);
  return paths;
}

std::vector<std::string> expandPaths(Context &context, const std::vector<std::string> &patterns) {
  return expandPaths(patterns);
}

} // namespace pipec::runtime
