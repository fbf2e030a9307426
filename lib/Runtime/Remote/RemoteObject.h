// One file in remote storage.

#ifndef PIPEC_RUNTIME_REMOTE_REMOTE_OBJECT_H
#define PIPEC_RUNTIME_REMOTE_REMOTE_OBJECT_H

#include "Remote/Service.h"

namespace pipec::runtime {

class Session;
class Transfer;

/// The first listing or reply fixes what the object is, and any later one that differs is an error.
/// Any thread may use it. Functions that wait throw Error.
class RemoteObject {
public:
  /// So many of the first bytes are kept, once they have been read by themselves.
  static constexpr int64_t kHeadBytes = 1024;

  RemoteObject(Session &session, Service &service, std::string url)
      : session(session), service(service), url(std::move(url)) {}

  /// Safe to print.
  std::string name() const;

  /// Whether the facts are there. `open` waits for them.
  bool isOpen() const;
  void open();
  /// Opens it and reads its head. While the result lives, that goes on; it is null if it is done.
  std::shared_ptr<Transfer> startHead();
  void awaitHead();

  std::optional<int64_t> knownSize() const;
  /// Reads the object through, if nothing else tells.
  int64_t size();
  std::string version() const;
  bool isSeekable() const { return !ignoresRanges; }

  /// Starts to fetch a range. `announce` also lets `read` find it while the result lives.
  std::shared_ptr<Transfer> fetch(int64_t begin, int64_t end);
  std::shared_ptr<Transfer> announce(int64_t begin, int64_t end);
  int64_t read(int64_t offset, char *target, int64_t count);

  /// Throws Error if they are not those of before.
  void observe(const ObjectFacts &seen);
  Error changed(const std::string &how) const;

  Session &session;
  Service &service;
  const std::string url;
  std::atomic<bool> ignoresRanges = false;

private:
  /// Null if no announced range holds this byte.
  std::shared_ptr<Transfer> findAnnounced(int64_t offset);
  bool hasHead() const;

  mutable std::mutex mutex; ///< Guards what follows.
  std::optional<ObjectFacts> facts;
  /// A size that is learnt later must not change the version.
  int64_t firstSize = -1;
  /// Never changes once it is there.
  std::optional<std::string> head;
  /// By their first bytes.
  std::multimap<int64_t, std::weak_ptr<Transfer>> announced;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_REMOTE_OBJECT_H
