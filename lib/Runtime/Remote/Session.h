// All that one loader knows of remote storage, and its connections.

#ifndef PIPEC_RUNTIME_REMOTE_SESSION_H
#define PIPEC_RUNTIME_REMOTE_SESSION_H

#include "Core/BufferPool.h"
#include "Remote/HttpClient.h"
#include "Remote/RemoteObject.h"

#include <unordered_map>

namespace pipec::runtime {

class Context;

/// How far streams fetch ahead. They share it, so that one starts with what another has learnt.
struct StreamLimits {
  explicit StreamLimits(int64_t budget);

  /// For all streams together.
  const int64_t allowance;
  /// The most that one request asks for.
  const int64_t largestPart;
  /// For one stream. It grows while readers have to wait.
  std::atomic<int64_t> window;
  std::atomic<int64_t> bytesAhead = 0;
  std::atomic<int64_t> readers = 0;
};

/// Any thread may use it.
class Session : public std::enable_shared_from_this<Session> {
public:
  /// Made by the first to ask. Without a loader, the process has one. Throws Error.
  static Session &of(Context *context);

  Session(std::shared_ptr<BufferPool> pool, double timeout, std::stop_token stop);

  /// Both throw Error if the URL or the service's settings are wrong, and send no request. The
  /// result keeps the session alive.
  std::shared_ptr<RemoteObject> object(const std::string &url);
  Service &service(std::string_view url);

  /// Whether a listing or a read has shown that there is such an object.
  bool knows(const std::string &url);

  const std::shared_ptr<BufferPool> pool;
  const std::stop_token stop;
  StreamLimits limits;

private:
  std::recursive_mutex mutex; ///< Guards the two tables.
  std::map<std::unique_ptr<Service> (*)(), std::unique_ptr<Service>> services;
  /// The keys are the objects' own URLs.
  std::unordered_map<std::string_view, std::unique_ptr<RemoteObject>> objects;

public:
  /// Comes last, since its thread uses all the rest.
  HttpClient client;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_SESSION_H
