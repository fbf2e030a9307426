// Expands ranges, then globs.

#include "Sources/Paths.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Remote/Listing.h"
#include "Remote/Transfer.h"
#include "Sources/File.h"

#include <algorithm>
#include <charconv>
#include <deque>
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

/// What stopped the last glob of this thread.
thread_local int globFault = 0;

/// As in a shell, a folder that is missing or forbidden has no matches. To pass over one that
/// merely could not be listed now would drop its files in silence.
int stopsGlob(const char *, int reason) {
  globFault = reason;
  return reason != ENOENT && reason != ENOTDIR && reason != EACCES && reason != ELOOP;
}

std::vector<std::string> expandGlob(const std::string &pattern) {
  Activity::OnFile listing(pattern);
  glob_t matches = {};
  std::unique_ptr<glob_t, void (*)(glob_t *)> owner(&matches, globfree);
  int status = glob(pattern.c_str(), GLOB_NOSORT, stopsGlob, &matches);
  if (status == GLOB_NOSPACE)
    throw std::bad_alloc();
  if (status == GLOB_ABORTED)
    throw systemError(globFault, fmt::format("cannot list the matches of '{}'", pattern));
  std::vector<std::string> paths;
  if (status == 0)
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  if (paths.empty())
    throw dataError("no file matches '{}'", pattern);
  std::ranges::sort(paths);
  return paths;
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
  void add(const std::string &pattern) {
    std::vector<std::string> &paths = groups.back();
    std::optional<Url> url = Url::parse(pattern);
    Activity::noteProgress();
    if (url ? Session::of(context).knows(pattern) : fileExists(pattern))
      return paths.push_back(pattern);
    int reason = errno;
    if (std::optional<NumberRange> range = findRange(pattern)) {
      for (uint64_t number = range->first;; number < range->last ? ++number : --number) {
        add(fmt::format("{}{:0{}}{}", pattern.substr(0, range->begin), number, range->width,
                        pattern.substr(range->end)));
        if (number == range->last)
          return;
      }
    }
    if (url)
      return addUrl(pattern, *url);
    if (!hasGlob(pattern))
      throw systemError(reason, fmt::format("cannot open '{}'", pattern));
    std::ranges::move(expandGlob(pattern), std::back_inserter(paths));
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
