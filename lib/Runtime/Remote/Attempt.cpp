// Sets the options of a request, and passes its reply to the exchange.

#include "Remote/Attempt.h"

#include "Core/Url.h"

#include <utility>

namespace pipec::runtime {
namespace {

constexpr long kReceiveBytes = 256 << 10;
constexpr size_t kLongestRefusal = 64 << 10;

} // namespace

Attempt::Attempt(CURLM *multi, Exchange &exchange, const HttpRequest &request,
                 const std::string &certificates)
    : multi(multi), exchange(exchange), easy(curl.easy_init()) {
  if (!easy)
    throw std::bad_alloc();
  try {
    configure(request, certificates);
    if (curl.multi_add_handle(multi, easy) != CURLM_OK)
      throw std::bad_alloc();
  } catch (...) {
    curl.easy_cleanup(easy);
    curl.slist_free_all(headers);
    throw;
  }
}

Attempt::~Attempt() {
  // Removing a paused handle may hand over what it held back.
  hasEnough = true;
  curl.multi_remove_handle(multi, easy);
  curl.easy_cleanup(easy);
  curl.slist_free_all(headers);
}

void Attempt::configure(const HttpRequest &request, const std::string &certificates) {
  auto set = [&](CURLoption option, auto value) {
    if (curl.easy_setopt(easy, option, value) == CURLE_OUT_OF_MEMORY)
      throw std::bad_alloc();
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  // HTTP/2 would put all requests on one connection, and its rate would be the limit.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_USERAGENT, "pipec");
  set(CURLOPT_ACCEPT_ENCODING, request.acceptedEncoding.c_str());
  set(CURLOPT_HTTP_CONTENT_DECODING, 0L);
  if (!request.range.empty())
    set(CURLOPT_RANGE, request.range.c_str());

  set(CURLOPT_SSL_VERIFYPEER, 1L);
  set(CURLOPT_SSL_VERIFYHOST, 2L);
  if (!certificates.empty()) {
    set(CURLOPT_CAINFO, certificates.c_str());
    // With a folder too, libcurl would parse the file anew for each connection.
    set(CURLOPT_CAPATH, static_cast<const char *>(nullptr));
  }

  const Authorization &authorization = request.authorization;
  if (!authorization.user.empty() || !authorization.password.empty()) {
    set(CURLOPT_USERNAME, authorization.user.c_str());
    set(CURLOPT_PASSWORD, authorization.password.c_str());
  }
  if (!authorization.signatureScope.empty())
    set(CURLOPT_AWS_SIGV4, authorization.signatureScope.c_str());
  for (const std::string &header : authorization.headers) {
    curl_slist *longer = curl.slist_append(headers, header.c_str());
    if (!longer)
      throw std::bad_alloc();
    headers = longer;
  }
  set(CURLOPT_HTTPHEADER, headers);

  set(CURLOPT_NOSIGNAL, 1L);
  // Dropping a request then does not wait for a name that is being looked up.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_BUFFERSIZE, kReceiveBytes);
  set(CURLOPT_ERRORBUFFER, complaint);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_HEADERFUNCTION, &onHeader);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &onBody);
  set(CURLOPT_WRITEDATA, this);
}

size_t Attempt::onHeader(char *data, size_t, size_t size, void *self) {
  auto &attempt = *static_cast<Attempt *>(self);
  attempt.lastHeard = Clock::now();
  std::string_view line(data, size);
  try {
    if (line.starts_with("HTTP/"))
      attempt.reply.headers.clear();
    else if (size_t colon = line.find(':'); colon != std::string_view::npos)
      attempt.reply.headers[lowerCase(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
    return size;
  } catch (...) {
    attempt.thrown = std::current_exception();
    return 0;
  }
}

size_t Attempt::onBody(char *data, size_t, size_t size, void *self) {
  auto &attempt = *static_cast<Attempt *>(self);
  attempt.lastHeard = Clock::now();
  try {
    return attempt.hasEnough || attempt.thrown ? 0 : attempt.take({data, size});
  } catch (...) {
    attempt.thrown = std::current_exception();
    return 0;
  }
}

void Attempt::judge() {
  if (std::exchange(isJudged, true))
    return;
  long status = 0;
  curl.easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  isAccepted = exchange.accept(reply);
}

size_t Attempt::take(std::string_view piece) {
  judge();
  if (isAccepted) {
    Exchange::Flow flow = exchange.receive(piece);
    isPaused = flow == Exchange::Flow::Pause;
    hasEnough = flow == Exchange::Flow::Enough;
  } else {
    refusal += piece;
    hasEnough = refusal.size() > kLongestRefusal;
  }
  return isPaused ? CURL_WRITEFUNC_PAUSE : hasEnough ? 0 : piece.size();
}

void Attempt::resume() {
  isPaused = false;
  lastHeard = Clock::now();
  curl.easy_pause(easy, CURLPAUSE_CONT);
}

CURLcode Attempt::conclude(CURLcode code) {
  if (thrown)
    std::rethrow_exception(thrown);
  if (isPaused)
    return CURLE_PARTIAL_FILE;
  if (code == CURLE_OK)
    judge();
  return hasEnough ? CURLE_OK : code;
}

std::string Attempt::describe(CURLcode code) const {
  return *complaint ? complaint : curl.easy_strerror(code);
}

std::string Attempt::redirection() const {
  const char *url = nullptr;
  curl.easy_getinfo(easy, CURLINFO_REDIRECT_URL, &url);
  return url ? url : "";
}

std::chrono::seconds Attempt::retryAfter() const {
  curl_off_t seconds = 0;
  curl.easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
  return std::chrono::seconds(seconds);
}

} // namespace pipec::runtime
