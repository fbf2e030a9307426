// Serves a read from the head, then from announced ranges, then by new requests.

#include "Remote/RemoteObject.h"

#include "Core/Activity.h"
#include "Core/Keys.h"
#include "Core/Secrets.h"
#include "Remote/RemoteStream.h"

#include <algorithm>

namespace pipec::runtime {

std::string RemoteObject::name() const { return publicName(url); }

bool RemoteObject::isOpen() const {
  std::lock_guard lock(mutex);
  return facts.has_value();
}

void RemoteObject::open() {
  if (isOpen())
    return;
  if (std::shared_ptr<Transfer> first = findAnnounced(0))
    first->wait(session.stop);
  else
    awaitHead();
}

bool RemoteObject::hasHead() const {
  std::lock_guard lock(mutex);
  return head.has_value();
}

std::shared_ptr<Transfer> RemoteObject::startHead() {
  return hasHead() ? nullptr : announce(0, kHeadBytes);
}

void RemoteObject::awaitHead() {
  const std::string shown = name();
  Activity::OnFile opening(shown);
  if (hasHead())
    return;
  std::shared_ptr<Transfer> first = findAnnounced(0);
  if (!first || first->end < kHeadBytes)
    first = announce(0, kHeadBytes);
  std::string bytes(kHeadBytes, '\0');
  bytes.resize(first->read(0, bytes.data(), kHeadBytes));
  std::lock_guard lock(mutex);
  if (!head)
    head = std::move(bytes);
}

std::optional<int64_t> RemoteObject::knownSize() const {
  std::lock_guard lock(mutex);
  return facts ? facts->size : std::nullopt;
}

int64_t RemoteObject::size() {
  std::optional<int64_t> known = knownSize();
  return known ? *known : RemoteStream(*this, 0).read(nullptr, kEndOfObject);
}

std::string RemoteObject::version() const {
  std::lock_guard lock(mutex);
  if (!facts || facts->tag.empty())
    return {};
  // URLs that differ only in their queries have one name.
  return fmt::format("{} {} {:x}", facts->tag, firstSize, nameHash(lastingName(url)));
}

std::shared_ptr<Transfer> RemoteObject::fetch(int64_t begin, int64_t end) {
  return session.client.start(std::make_shared<Transfer>(*this, begin, end));
}

std::shared_ptr<Transfer> RemoteObject::announce(int64_t begin, int64_t end) {
  std::shared_ptr<Transfer> transfer = fetch(begin, end);
  std::unique_lock lock(mutex);
  auto entry = announced.emplace(begin, transfer);
  // If there is no memory for the pointer, its deleter runs at once.
  lock.unlock();
  return {transfer.get(), [this, entry, transfer](Transfer *) mutable {
            std::unique_lock erasing(mutex);
            announced.erase(entry);
            erasing.unlock();
            transfer = nullptr;
          }};
}

std::shared_ptr<Transfer> RemoteObject::findAnnounced(int64_t offset) {
  // Ranges seldom overlap, so the right one is among the nearest. Of equal ones it is the oldest.
  constexpr int kMostSteps = 8;
  std::shared_ptr<Transfer> found;
  std::lock_guard lock(mutex);
  auto entry = announced.upper_bound(offset);
  for (int step = 0; step < kMostSteps && entry != announced.begin(); ++step)
    if (std::shared_ptr<Transfer> transfer = (--entry)->second.lock();
        transfer && offset < transfer->end)
      found = std::move(transfer);
  return found;
}

int64_t RemoteObject::read(int64_t offset, char *target, int64_t count) {
  int64_t end = std::min(offset + count, knownSize().value_or(kEndOfObject));
  if (offset >= end)
    return 0;
  if (end <= kHeadBytes && (hasHead() || !findAnnounced(offset))) {
    awaitHead();
    return offset < std::ssize(*head) ? head->copy(target, end - offset, offset) : 0;
  }
  int64_t at = offset;
  while (at < end) {
    std::shared_ptr<Transfer> transfer = findAnnounced(at);
    if (!transfer)
      return at - offset + RemoteStream(*this, at, end).read(target + (at - offset), end - at);
    int64_t got = transfer->read(at, target + (at - offset), end - at);
    if (got == 0)
      break;
    at += got;
  }
  return at - offset;
}

void RemoteObject::observe(const ObjectFacts &seen) {
  std::lock_guard lock(mutex);
  if (!facts) {
    facts = seen;
    firstSize = seen.size.value_or(-1);
  }
  if (facts->size && seen.size && facts->size != seen.size)
    throw changed(fmt::format("it had {} bytes, and now has {}", *facts->size, *seen.size));
  if (!facts->tag.empty() && !seen.tag.empty() && facts->tag != seen.tag)
    throw changed("the server has another version of it now");
  if (!facts->size)
    facts->size = seen.size;
}

Error RemoteObject::changed(const std::string &how) const {
  return transportError("'{}' has changed while it was being read: {}", name(), how);
}

} // namespace pipec::runtime
