// What is wanted of a server, however many requests it takes.

#ifndef PIPEC_RUNTIME_REMOTE_EXCHANGE_H
#define PIPEC_RUNTIME_REMOTE_EXCHANGE_H

#include "Core/Messages.h"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>

namespace pipec::runtime {

template <typename... Args>
Error transportError(fmt::format_string<Args...> format, Args &&...args) {
  return {ErrorKind::Transport, fmt::format(format, std::forward<Args>(args)...)};
}

/// What only the server that was asked may see. A redirect to another leaves it behind.
struct Authorization {
  std::string user, password;
  /// If set, the two above sign the request. As in "aws:amz:us-east-1:s3".
  std::string signatureScope;
  std::vector<std::string> headers;

  bool operator==(const Authorization &) const = default;
};

struct HttpRequest {
  std::string url;
  Authorization authorization;
  /// As in "0-1023" or "1024-". Empty for the whole.
  std::string range;
  /// A body is never decoded. This only keeps a server from changing what it has stored.
  std::string acceptedEncoding = "identity";

  bool operator==(const HttpRequest &) const = default;
};

struct HttpReply {
  /// Empty if it is absent. `name` is in lower case.
  std::string_view header(std::string_view name) const;

  int status = 0;
  std::map<std::string, std::string, std::less<>> headers;
};

struct Refusal {
  /// The service's name for the fault, or what to do about it. Never the server's own prose, which
  /// may repeat the request with its secrets.
  std::string detail;
  /// Whether it may pass, even though the status does not say so.
  bool isTransient = false;
};

/// The client calls the virtual functions on its thread. One that throws fails the exchange.
class Exchange {
public:
  enum class Flow { More, Pause, Enough };
  enum class Next {
    Done,
    Request, ///< Another step follows.
    Retry,   ///< The reply lacked some of what was asked for.
  };

  virtual ~Exchange() = default;

  /// For a message, as in "cannot read 's3://bucket/key'".
  virtual std::string describeFailure() const = 0;
  /// For each attempt.
  virtual HttpRequest request() = 0;
  /// Returns false if the reply is a refusal. Else its body follows.
  virtual bool accept(const HttpReply &reply) = 0;
  /// A piece that is paused comes again.
  virtual Flow receive(std::string_view piece) = 0;
  /// The body has ended in good order, or there was enough of it.
  virtual Next finish() = 0;
  virtual Refusal explain(const HttpReply &reply, std::string_view body) = 0;
  /// Grows with what need not be fetched again.
  virtual int64_t progress() const { return 0; }

  void settle(std::optional<Error> error);
  bool isSettled() const { return settled; }
  /// Throws its failure, or the cancellation.
  void wait(const std::stop_token &stop);

  /// Nobody waits for it any longer.
  std::atomic<bool> isAbandoned = false;
  /// It has room again after a pause.
  std::atomic<bool> mayResume = false;

protected:
  /// Waits until it is settled or, with the lock held, `isEnough` holds.
  template <typename Predicate>
  void waitUntil(std::unique_lock<std::mutex> &lock, const std::stop_token &stop,
                 Predicate isEnough) {
    if (!changed.wait(lock, stop, [&] { return settled || isEnough(); }))
      throw Error(ErrorKind::Cancelled, "the loader was cancelled");
    // A copy would share its text through a count in libstdc++, which ThreadSanitizer cannot see.
    if (failure)
      throw Error(failure->kind(), failure->message(), failure->location(), failure->cause());
  }

  std::mutex mutex;
  std::condition_variable_any changed;

private:
  std::atomic<bool> settled = false;
  std::optional<Error> failure;
};

/// A count in a header or a listing. Nothing unless all of the text is one.
std::optional<int64_t> parseCount(std::string_view text);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_EXCHANGE_H
