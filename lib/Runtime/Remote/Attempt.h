// One HTTP request, as an easy handle of libcurl.

#ifndef PIPEC_RUNTIME_REMOTE_ATTEMPT_H
#define PIPEC_RUNTIME_REMOTE_ATTEMPT_H

#include "Remote/Curl.h"
#include "Remote/Exchange.h"

#include <chrono>

namespace pipec::runtime {

/// Runs in `multi` for as long as it lives. It follows no redirect.
class Attempt {
public:
  using Clock = std::chrono::steady_clock;

  /// `certificates` is the file of those to trust, or empty for libcurl's own choice.
  Attempt(CURLM *multi, Exchange &exchange, const HttpRequest &request,
          const std::string &certificates);
  Attempt(const Attempt &) = delete;
  ~Attempt();

  CURL *handle() const { return easy; }
  void resume();

  /// Call it when libcurl is done. Rethrows what the exchange threw, and turns a stop that the
  /// exchange asked for into success.
  CURLcode conclude(CURLcode code);
  std::string describe(CURLcode code) const;
  /// Empty unless the reply is a redirect.
  std::string redirection() const;
  std::chrono::seconds retryAfter() const;

  HttpReply reply;
  bool isAccepted = false;
  /// The start of the body, if the reply was not accepted.
  std::string refusal;
  bool isPaused = false;
  Clock::time_point lastHeard = Clock::now();

private:
  static size_t onHeader(char *data, size_t, size_t size, void *self);
  static size_t onBody(char *data, size_t, size_t size, void *self);

  void configure(const HttpRequest &request, const std::string &certificates);
  void judge();
  size_t take(std::string_view piece);

  const Curl &curl = Curl::get();
  CURLM *const multi;
  Exchange &exchange;
  CURL *const easy;
  curl_slist *headers = nullptr;
  bool isJudged = false;
  bool hasEnough = false;
  std::exception_ptr thrown;
  char complaint[CURL_ERROR_SIZE] = {};
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_ATTEMPT_H
