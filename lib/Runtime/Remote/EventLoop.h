// Drives a multi handle of libcurl with epoll, so that idle connections cost nothing.

#ifndef PIPEC_RUNTIME_REMOTE_EVENT_LOOP_H
#define PIPEC_RUNTIME_REMOTE_EVENT_LOOP_H

#include "Remote/Curl.h"

#include <chrono>
#include <utility>
#include <vector>

namespace pipec::runtime {

/// For one thread, apart from `wake`.
class EventLoop {
public:
  using Clock = std::chrono::steady_clock;

  /// Keeps up to `connections` open for reuse. Throws Error.
  explicit EventLoop(int connections);
  EventLoop(const EventLoop &) = delete;
  ~EventLoop();

  CURLM *handle() const { return multi; }

  /// Waits for traffic, a call of `wake` or the deadline, and returns the requests that have ended.
  std::vector<std::pair<CURL *, CURLcode>> turn(Clock::time_point deadline);
  void wake() const;

  /// Closes the connections. That may raise SIGPIPE, so the loop's own thread does it.
  void close();

private:
  static int onSocket(CURL *, curl_socket_t socket, int wanted, void *self, void *);
  static int onTimer(CURLM *, long milliseconds, void *self);

  const Curl &curl = Curl::get();
  int poller = -1, doorbell = -1;
  CURLM *multi = nullptr;
  Clock::time_point timer = Clock::time_point::max();
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_EVENT_LOOP_H
