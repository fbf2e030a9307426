// Keeps a window of parts in flight, and widens it until the reader no longer waits.

#include "Remote/RemoteStream.h"

#include <algorithm>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kWidestWindow = 128 << 20;
constexpr int64_t kPartsPerWindow = 8;
/// Each step costs the reader a round trip, so there are few.
constexpr int64_t kGrowth = 4;

} // namespace

RemoteStream::RemoteStream(RemoteObject &object, int64_t begin, int64_t end)
    : object(object), limits(object.session.limits),
      isInParts(object.isSeekable() && object.knownSize()),
      end(std::min(end, object.knownSize().value_or(end))), position(begin), requested(begin) {}

std::unique_ptr<RemoteStream> RemoteStream::early(RemoteObject &object) {
  auto stream = std::make_unique<RemoteStream>(object, 0);
  stream->isAhead = true;
  return stream;
}

RemoteStream::~RemoteStream() {
  limits.bytesAhead -= bytesAhead;
  limits.readers -= isReading;
}

void RemoteStream::request(int64_t bytes, int64_t window) {
  int64_t until = isInParts ? std::min(end, requested + bytes) : kEndOfObject;
  bytes = std::min(bytes, end - requested);
  parts.push_back({object.fetch(requested, until), bytes, window});
  requested = until;
  bytesAhead += bytes;
  limits.bytesAhead += bytes;
}

int64_t RemoteStream::fetchAhead(int64_t bytes) {
  int64_t window = limits.window;
  int64_t part =
      isInParts ? std::min(window / kPartsPerWindow + 1, limits.largestPart) : limits.largestPart;
  part = std::max<int64_t>(part & ~int64_t{4095}, 4096);
  while (requested < end && bytesAhead < bytes && limits.bytesAhead + part <= limits.allowance)
    request(part, isInParts && isAhead ? window : 0);
  return bytesAhead;
}

/// Leaves at least one part, unless the stream has ended.
void RemoteStream::refill(int64_t needed) {
  bool isFirst = !std::exchange(isReading, true);
  limits.readers += isFirst;
  bool isUnforeseen = parts.empty();
  if (isUnforeseen && requested < end)
    request(isFirst ? std::min(needed, limits.largestPart) : limits.largestPart, 0);
  if (!isFirst || !isUnforeseen || needed > bytesAhead)
    fetchAhead(std::min<int64_t>(limits.window, limits.allowance / limits.readers));
}

void RemoteStream::dropFront() {
  bytesAhead -= parts.front().bytes;
  limits.bytesAhead -= parts.front().bytes;
  parts.pop_front();
  isAhead = !parts.empty();
}

int64_t RemoteStream::read(char *target, int64_t count) {
  int64_t done = 0;
  while (done < count && position < end) {
    refill(count - done);
    const Part &part = parts.front();
    if (int64_t window = part.window; window > 0 && !part.transfer->isSettled())
      limits.window.compare_exchange_strong(
          window, std::min({kGrowth * window, kWidestWindow, limits.allowance}));
    int64_t got = part.transfer->read(position, target ? target + done : nullptr,
                                      std::min(count - done, end - position));
    if (got == 0)
      break;
    done += got;
    position += got;
    if (position == part.transfer->end)
      dropFront();
  }
  return done;
}

} // namespace pipec::runtime
