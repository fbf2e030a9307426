// Turns what a source announces into transfers.

#include "Sources/ReadAhead.h"

#include "Core/Scope.h"
#include "Remote/RemoteStream.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace pipec::runtime {
namespace {

/// Bytes between two ranges that are fetched rather than pay for a request, such as tar's headers.
constexpr int64_t kWidestGap = 4 << 10;
/// Of a file whose size is not known. The reply tells it, and the rest is fetched in parts.
constexpr int64_t kFirstPart = 1 << 20;
constexpr size_t kMostUpcomingFiles = 128;

bool mayRunAgain(const Scope &scope) {
  const Context &context = scope.context;
  return !scope.isNested() && (context.options.epochs != 1 ||
                               std::ranges::count(context.plan.stages, "repeat", &StagePlan::name));
}

} // namespace

void ReadAhead::add(const std::string &path, int64_t offset, int64_t count) {
  if (count <= 0 || !isRemotePath(path))
    return;
  if (!ranges.empty() && ranges.back().object->url == path)
    return ranges.push_back({ranges.back().object, offset, saturatingSum(offset, count)});
  try {
    ranges.push_back({Session::of(&context).object(path), offset, saturatingSum(offset, count)});
  } catch (const Error &) {
    return;
  }
}

std::optional<int64_t> ReadAhead::bytes() const {
  int64_t total = 0;
  for (const Range &range : ranges) {
    int64_t end = std::min(range.end, range.object->knownSize().value_or(kEndOfObject));
    if (end == kEndOfObject)
      return std::nullopt;
    total = saturatingSum(total, std::max<int64_t>(end - range.begin, 0));
  }
  return total;
}

void ReadAhead::start() {
  std::ranges::sort(ranges, {},
                    [](const Range &range) { return std::tuple(range.object.get(), range.begin); });
  for (auto next = ranges.begin(); next != ranges.end();) {
    RemoteObject &object = *next->object;
    std::optional<int64_t> size = object.knownSize();
    int64_t begin = next->begin, end = next->end;
    int64_t part = std::min(object.session.limits.largestPart, size ? INT64_MAX : kFirstPart);
    for (++next; next != ranges.end() && next->object.get() == &object &&
                 next->begin - end <= kWidestGap && next->end - begin <= part;
         ++next)
      end = std::max(end, next->end);
    // What a long range has beyond this part is streamed when it is read.
    end = std::min({end, begin + part, size.value_or(end)});
    if (begin < end)
      transfers.push_back(object.announce(begin, end));
  }
}

struct UpcomingFiles::Next {
  size_t index;
  /// Both are null for a local file.
  std::shared_ptr<RemoteObject> object;
  std::unique_ptr<RemoteStream> stream;
};

UpcomingFiles::UpcomingFiles(Scope &scope, const std::vector<std::string> &paths)
    : context(scope.context), paths(paths), wrapsAround(mayRunAgain(scope)) {}

UpcomingFiles::~UpcomingFiles() = default;

std::unique_ptr<InputStream> UpcomingFiles::open(size_t index, StreamOptions options) {
  auto stream = std::make_unique<InputStream>(context, paths[index], options);
  if (!stream->file().isRemote())
    return stream;
  // A reader may open a file again, to go to another place in it.
  if (std::exchange(current, index) == index && options.offset > 0)
    return stream;
  queue.erase(queue.begin(), std::ranges::find(queue, index, &Next::index));
  if (!queue.empty()) {
    stream->adopt(std::move(queue.front().stream));
    queue.erase(queue.begin());
  }
  Session &session = stream->file().remote()->session;
  int64_t left = session.limits.window;
  stream->fetchAhead(left);
  for (size_t place = 0; left > 0 && place < std::min(paths.size(), kMostUpcomingFiles); ++place) {
    if (place == queue.size()) {
      size_t following = index + 1 + place;
      if (following >= paths.size() && !wrapsAround)
        break;
      Next &next = queue.emplace_back(Next{following % paths.size()});
      if (session.knows(paths[next.index])) {
        next.object = session.object(paths[next.index]);
        next.stream = RemoteStream::early(*next.object);
      }
    }
    if (queue[place].stream)
      left -= queue[place].stream->fetchAhead(left);
  }
  return stream;
}

} // namespace pipec::runtime
