// Runs many exchanges at once on one thread, through redirects, faults and stalls.

#ifndef PIPEC_RUNTIME_REMOTE_HTTP_CLIENT_H
#define PIPEC_RUNTIME_REMOTE_HTTP_CLIENT_H

#include "Remote/Exchange.h"

#include <memory>

namespace pipec::runtime {

/// Any thread may call it.
class HttpClient {
public:
  /// A request that hears nothing for `timeout` seconds is made again. `stop` ends all traffic.
  /// Throws Error.
  HttpClient(double timeout, const std::stop_token &stop);
  ~HttpClient();

  /// Exchanges start in this order. One is dropped when the last copy of the result goes, which
  /// must be before the client does.
  template <typename Kind>
  std::shared_ptr<Kind> start(std::shared_ptr<Kind> exchange) {
    enqueue(exchange);
    return {exchange.get(), [this, exchange](Kind *) mutable {
              abandon(*exchange);
              exchange = nullptr;
            }};
  }

  /// Goes on with one that asked for a pause.
  void resume(Exchange &exchange);

private:
  class Worker;

  void enqueue(std::shared_ptr<Exchange> exchange);
  void abandon(Exchange &exchange);

  std::unique_ptr<Worker> worker;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_HTTP_CLIENT_H
