// Expands ranges, then globs.

#include "Sources/Paths.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Remote/Listing.h"
#include "Remote/Transfer.h"
#include "Sources/File.h"
#include "Sources/Glob.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <optional>

namespace pipec::runtime {
namespace {

// For the ranges of one source.
constexpr uint64_t kMostRangePaths = 1 << 22;
constexpr uint64_t kMostRangeBytes = 512 << 20;
constexpr int kMostRangesInPath = 16;

struct NumberRange {
  size_t begin = 0; ///< Where its braces are in the pattern.
  size_t end = 0;
  uint64_t first = 0;
  uint64_t last = 0;
  size_t width = 1;
};

std::optional<NumberRange> findRange(const std::string &pattern, size_t from = 0) {
  const char *end = pattern.data() + pattern.size();
  for (size_t at = from; (at = pattern.find('{', at)) != std::string::npos; ++at) {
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

/// How many paths the ranges of a pattern stand for, or any number that is past the limit.
uint64_t countPaths(const std::string &pattern) {
  uint64_t count = 1;
  for (auto range = findRange(pattern); range && count <= kMostRangePaths;
       range = findRange(pattern, range->end)) {
    auto [least, greatest] = std::minmax(range->first, range->last);
    count *= std::min(greatest - least, kMostRangePaths) + 1;
  }
  return count;
}

bool hasGlob(std::string_view path) { return path.find_first_of("*?[") != std::string::npos; }

/// Leaves remote globs for last, so that all are listed side by side.
class Expansion {
public:
  Expansion(Context *context, const std::vector<std::string> &patterns) : context(context) {
    for (const std::string &pattern : patterns) {
      groups.emplace_back();
      add(pattern);
    }
  }

  std::vector<std::vector<std::string>> finish() && {
    if (globs.empty())
      return std::move(groups);
    std::vector<std::vector<std::string>> found = matchGlobs(Session::of(context), globs);
    for (size_t glob = 0; glob < globs.size(); ++glob)
      if (found[glob].empty())
        throw dataError("no file matches '{}'", globs[glob]);
    for (size_t glob = globs.size(); glob-- > 0;) {
      auto [group, place] = places[glob];
      groups[group].insert(groups[group].begin() + place, std::move_iterator(found[glob].begin()),
                           std::move_iterator(found[glob].end()));
    }
    return std::move(groups);
  }

private:
  /// `ranges` have been replaced by numbers in it.
  void add(const std::string &pattern, int ranges = 0) {
    requireNoZeroByte(pattern);
    std::vector<std::string> &paths = groups.back();
    std::optional<Url> url = Url::parse(pattern);
    Activity::noteProgress();
    if (url ? Session::of(context).knows(pattern) : fileExists(pattern, context))
      return paths.push_back(pattern);
    int reason = errno;
    if (std::optional<NumberRange> range = findRange(pattern))
      return addRange(pattern, *range, ranges + 1);
    if (url)
      return addUrl(pattern, *url);
    if (!hasGlob(pattern))
      throw systemError(reason, fmt::format("cannot open '{}'", pattern));
    std::ranges::move(expandGlob(startOfPaths(context), pattern), std::back_inserter(paths));
  }

  void addRange(const std::string &pattern, const NumberRange &range, int ranges) {
    if (ranges > kMostRangesInPath)
      throw dataError("'{}' has more than the limit of {} ranges", pattern, kMostRangesInPath);
    uint64_t count = countPaths(pattern);
    if (rangePaths + count > kMostRangePaths ||
        rangeBytes + count * pattern.size() > kMostRangeBytes)
      throw dataError(
          "the ranges of '{}' stand for more than the limit of {} paths, or {} of them; "
          "use a glob, or open the files inside interleave",
          pattern, kMostRangePaths, spellBytes(kMostRangeBytes));
    for (uint64_t number = range.first;; number < range.last ? ++number : --number) {
      std::string path = fmt::format("{}{:0{}}{}", pattern.substr(0, range.begin), number,
                                     range.width, pattern.substr(range.end));
      if (!findRange(path)) {
        ++rangePaths;
        rangeBytes += path.size();
      }
      add(path, ranges);
      if (number == range.last)
        return;
    }
  }

  void addUrl(const std::string &pattern, const Url &url) {
    // Refuses a faulty URL now.
    Session::of(context).service(pattern);
    if (url.isHttp() || !hasGlob(url.path))
      return groups.back().push_back(pattern);
    globs.push_back(pattern);
    places.emplace_back(groups.size() - 1, groups.back().size());
  }

  Context *const context;
  std::vector<std::vector<std::string>> groups;
  std::vector<std::string> globs;
  /// Where the matches of each glob belong.
  std::vector<std::pair<size_t, size_t>> places;
  /// What ranges have stood for so far.
  uint64_t rangePaths = 0, rangeBytes = 0;
};

void readHeads(Context *context, const std::vector<std::string> &paths, bool evenIfOpen) {
  constexpr size_t kMostAtOnce = 1024;
  std::deque<std::pair<std::shared_ptr<RemoteObject>, std::shared_ptr<Transfer>>> pending;
  for (auto next = paths.begin(); next != paths.end() || !pending.empty();) {
    if (next == paths.end() || pending.size() == kMostAtOnce) {
      pending.front().first->awaitHead();
      pending.pop_front();
    } else if (const std::string &path = *next++; isRemotePath(path)) {
      std::shared_ptr<RemoteObject> object = Session::of(context).object(path);
      if (evenIfOpen || !object->isOpen())
        pending.emplace_back(object, object->startHead());
    }
  }
}

std::vector<std::string> matchAndOpen(Context *context, const std::vector<std::string> &patterns) {
  std::vector<std::string> paths;
  for (std::vector<std::string> &group : matchPaths(context, patterns))
    std::ranges::move(group, std::back_inserter(paths));
  readHeads(context, paths, /*evenIfOpen=*/true);
  return paths;
}

} // namespace

void requireNoZeroByte(const std::string &path) {
  if (path.find('\0') != std::string::npos)
    throw dataError("cannot open '{}': a path cannot hold a zero byte", path);
}

std::vector<std::vector<std::string>> matchPaths(Context *context,
                                                 const std::vector<std::string> &patterns) {
  return Expansion(context, patterns).finish();
}

std::vector<std::string> expandPaths(Context &context, const std::vector<std::string> &patterns) {
  return matchAndOpen(&context, patterns);
}

std::vector<std::string> expandPaths(const std::vector<std::string> &patterns) {
  return matchAndOpen(nullptr, patterns);
}

void openRemoteFiles(Context &context, const std::vector<std::string> &paths) {
  readHeads(&context, paths, /*evenIfOpen=*/false);
}

} // namespace pipec::runtime
