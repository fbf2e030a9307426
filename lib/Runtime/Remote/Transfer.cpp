// Reads replies to ranges as RFC 9110 defines them, and checks each against the object's facts.

#include "Remote/Transfer.h"

#include "Core/Activity.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

/// Several of the pieces that libcurl hands over.
constexpr int64_t kSmallestRing = 64 << 10;
constexpr size_t kLongestStatus = 1 << 20;

std::string tagOf(const HttpReply &reply) {
  std::string tag = bareTag(reply.header("etag"));
  return tag.empty() ? std::string(reply.header("last-modified")) : tag;
}

/// As in "bytes 0-99/1234". The range or the size may be a star.
struct ContentRange {
  explicit ContentRange(const HttpReply &reply) {
    std::string_view text = reply.header("content-range");
    size_t slash = text.find('/'), dash = text.find('-');
    if (!text.starts_with("bytes ") || slash == std::string_view::npos)
      return;
    size = parseCount(text.substr(slash + 1));
    if (dash > slash)
      return;
    first = parseCount(text.substr(6, dash - 6));
    last = parseCount(text.substr(dash + 1, slash - dash - 1));
  }

  std::optional<int64_t> first, last, size;
};

/// Calls `copy(place in the ring, place in the run, bytes)` for a run that may wrap around.
template <typename Copy>
void forEachStretch(const Buffer &ring, int64_t position, int64_t count, Copy copy) {
  int64_t start = position % ring.size(), first = std::min(count, ring.size() - start);
  copy(ring.data() + start, 0, first);
  copy(ring.data(), first, count - first);
}

} // namespace

std::string Transfer::describeFailure() const {
  return fmt::format("cannot read '{}'{}", object.name(),
                     reached > 0 ? fmt::format(" at offset {}", reached.load()) : "");
}

HttpRequest Transfer::request() {
  Url url = *Url::parse(object.url);
  if (statusBody)
    return *object.service.status(url);
  // A reply may break after its last byte that matters, and an empty range cannot be asked for.
  int64_t last = std::min(end, object.knownSize().value_or(end)) - 1;
  replyOffset = std::max(begin, std::min<int64_t>(reached, last));
  return object.service.read(url, replyOffset, end);
}

bool Transfer::accept(const HttpReply &reply) {
  isWholeObject = isPastEnd = false;
  replyEnd.reset();
  if (statusBody)
    statusBody->clear();
  if (object.service.status(*Url::parse(object.url)))
    return reply.status == 200;
  if (reply.status == 206)
    acceptPart(reply);
  else if (reply.status == 200)
    acceptWhole(reply);
  else if (reply.status == 416)
    acceptNothing(reply);
  else
    return false;
  return true;
}

void Transfer::acceptPart(const HttpReply &reply) {
  ContentRange range(reply);
  object.observe({range.size, tagOf(reply)});
  if (!range.first || !range.last || *range.first > reached || *range.last < *range.first)
    throw transportError("{}: the server sends another range than was asked for",
                         describeFailure());
  replyOffset = *range.first;
  replyEnd = *range.last + 1;
}

void Transfer::acceptWhole(const HttpReply &reply) {
  if (reply.header("transfer-encoding").empty())
    replyEnd = parseCount(reply.header("content-length"));
  // A server may well send all of a file that the range covers.
  if (replyOffset > 0 || replyEnd.value_or(kEndOfObject) > end)
    object.ignoresRanges = true;
  object.observe({replyEnd, tagOf(reply)});
  replyOffset = 0;
  isWholeObject = true;
}

/// The range starts at or after the end, as any range of an empty file does.
void Transfer::acceptNothing(const HttpReply &reply) {
  object.observe({replyOffset == 0 ? 0 : ContentRange(reply).size});
  if (object.knownSize() > replyOffset)
    throw object.changed(fmt::format("it now ends before offset {}", replyOffset));
  isPastEnd = true;
}

Exchange::Flow Transfer::receive(std::string_view piece) {
  if (statusBody) {
    *statusBody += piece;
    return statusBody->size() > kLongestStatus ? Flow::Enough : Flow::More;
  }
  if (isPastEnd || piece.empty())
    return Flow::More;
  int64_t stop = std::min({end, replyEnd.value_or(end), object.knownSize().value_or(end)});
  int64_t from = reached, pieceEnd = replyOffset + std::ssize(piece);
  if (int64_t count = std::min(pieceEnd, stop) - from; count > 0) {
    if (!buffer)
      buffer.emplace(object.session.pool->allocate(
          isRing() ? std::max(kSmallestRing, object.session.limits.largestPart)
                   : std::min(end, object.knownSize().value_or(end)) - begin));
    std::unique_lock lock(mutex, std::defer_lock);
    if (isRing()) {
      lock.lock();
      isPaused = from + count - consumed > buffer->size();
      if (isPaused)
        return Flow::Pause;
    }
    forEachStretch(*buffer, from - begin, count, [&](std::byte *place, int64_t at, int64_t bytes) {
      std::memcpy(place, piece.data() + (from - replyOffset) + at, bytes);
    });
    reached += count;
    if (isRing() && reached >= awaited)
      changed.notify_all();
  }
  replyOffset = pieceEnd;
  if (std::optional<int64_t> size = object.knownSize(); size && pieceEnd > *size)
    throw object.changed(fmt::format("it had {} bytes, and now has more", *size));
  return pieceEnd > std::min(end, replyEnd.value_or(end)) ? Flow::Enough : Flow::More;
}

bool Transfer::isComplete() const {
  return isPastEnd || reached >= std::min(end, object.knownSize().value_or(end));
}

Exchange::Next Transfer::finish() {
  if (statusBody) {
    std::optional<ObjectFacts> facts = object.service.parseStatus(*statusBody);
    if (!facts || !facts->size)
      throw transportError("{}: the server does not describe it as a file", describeFailure());
    statusBody.reset();
    object.observe(*facts);
  } else if (object.service.status(*Url::parse(object.url))) {
    // Asked after the bytes, it shows whether they are of the same version as all others.
    statusBody.emplace();
    return Next::Request;
  } else if (isWholeObject && !object.knownSize() && replyOffset <= end && replyOffset >= reached) {
    object.observe({replyOffset});
  } else if (isWholeObject && !object.knownSize() && replyOffset <= begin) {
    isPastEnd = true;
  }
  return isComplete() ? Next::Done : Next::Retry;
}

Refusal Transfer::explain(const HttpReply &reply, std::string_view body) {
  return object.service.explain(*Url::parse(object.url), reply, body);
}

int64_t Transfer::read(int64_t offset, char *target, int64_t count) {
  std::unique_lock lock(mutex);
  if (isRing())
    awaited = offset + std::min(count, kSmallestRing / 2);
  waitUntil(lock, object.session.stop, [&] { return reached >= awaited; });
  awaited = kEndOfObject;
  lock.unlock();
  Activity::noteProgress();
  count = std::clamp<int64_t>(reached - offset, 0, count);
  if (target && count > 0)
    forEachStretch(*buffer, offset - begin, count,
                   [&](std::byte *place, int64_t at, int64_t bytes) {
                     std::memcpy(target + at, place, bytes);
                   });
  if (isRing()) {
    lock.lock();
    consumed = offset + count;
    if (isPaused && reached - consumed <= buffer->size() / 2) {
      isPaused = false;
      object.session.client.resume(*this);
    }
  }
  return count;
}

} // namespace pipec::runtime
