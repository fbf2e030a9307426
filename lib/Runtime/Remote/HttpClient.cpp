// Decides what follows each request. docs/remote.md gives the rules.

#include "Remote/HttpClient.h"

#include "Core/Threads.h"
#include "Core/Url.h"
#include "Remote/Attempt.h"
#include "Remote/Credentials.h"
#include "Remote/EventLoop.h"

#include <algorithm>
#include <csignal>
#include <deque>
#include <functional>
#include <random>
#include <sys/resource.h>
#include <thread>
#include <unordered_map>

namespace pipec::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kMostConnections = 256;
constexpr int kMostRedirects = 10;
/// Failures in a row that bring no new byte. Some count for several.
constexpr int kMostStrikes = 9, kHeavyStrike = 3;
constexpr Seconds kFirstBackoff{0.1}, kLongestRetryAfter{300};
constexpr Seconds kShortestTimeout{1e-3}, kLongestTimeout{1e7};

/// Leaves most descriptors to the trainer.
int connectionLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 4, 8, kMostConnections);
}

bool isTransient(int status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

bool isUnreachable(CURLcode code) {
  return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
         code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR;
}

bool isTransient(CURLcode code) {
  return isUnreachable(code) || code == CURLE_PARTIAL_FILE || code == CURLE_OPERATION_TIMEDOUT ||
         code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
         code == CURLE_WEIRD_SERVER_REPLY;
}

Clock::time_point after(Seconds delay) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(delay);
}

/// An exchange on its way.
struct Errand {
  std::shared_ptr<Exchange> exchange;
  /// What the exchange asked for, and where redirects have led since.
  HttpRequest asked, sent;
  int redirects = 0;
  int strikes = 0, failures = 0;
  int64_t progress = 0;
  std::unique_ptr<Attempt> attempt;

  Error failure(const std::string &reason) const {
    return transportError("{}: {}", exchange->describeFailure(), reason);
  }
};

} // namespace

class HttpClient::Worker {
public:
  Worker(double timeout, const std::stop_token &stop)
      : timeout(std::clamp(Seconds(timeout), kShortestTimeout, kLongestTimeout)),
        thread(startThread([this] { run(); })), onStop(stop, [this] { close(); }) {}

  ~Worker() {
    close();
    thread.join();
  }

  void enqueue(std::shared_ptr<Exchange> exchange) {
    std::lock_guard lock(inboxMutex);
    inbox.push_back(std::move(exchange));
    if (inbox.size() == 1)
      loop.wake();
  }

  /// An exchange has been abandoned, or may resume.
  void notify() {
    if (!wantsSweep.exchange(true))
      loop.wake();
  }

private:
  void close() {
    isClosing = true;
    loop.wake();
  }

  void run() {
    sigset_t all;
    sigfillset(&all);
    // A blocked fault would end the process without the trainer's own report of the crash.
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
      sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (!isClosing) {
      try {
        turn();
      } catch (const std::bad_alloc &) {
        failAll();
      }
    }
    active.clear();
    loop.close();
  }

  void turn() {
    if (wantsSweep.exchange(false) || Clock::now() >= nextSweep)
      sweep();
    admit();
    Clock::time_point deadline = active.empty() ? Clock::time_point::max() : nextSweep;
    if (!resting.empty())
      deadline = std::min(deadline, resting.begin()->first);
    for (auto [handle, code] : loop.turn(deadline)) {
      Errand errand = std::move(active.extract(handle).mapped());
      guard(errand, [&] { conclude(errand, code); });
    }
  }

  /// The end of any request may have been missed. It needs no memory.
  void failAll() {
    auto fail = [&](Errand &errand) {
      errand.attempt = nullptr;
      if (errand.exchange && !errand.exchange->isSettled())
        errand.exchange->settle(outOfMemory);
    };
    std::ranges::for_each(waiting, fail);
    for (auto &[handle, errand] : active)
      fail(errand);
    waiting.clear();
    active.clear();
  }

  /// `step` either passes the errand on or settles its exchange, if only by throwing.
  template <typename Step>
  void guard(Errand &errand, Step step) {
    std::shared_ptr<Exchange> exchange = errand.exchange;
    try {
      step();
    } catch (const std::bad_alloc &) {
      errand.attempt = nullptr;
      exchange->settle(outOfMemory);
    } catch (...) {
      errand.attempt = nullptr;
      exchange->settle(currentError());
    }
  }

  void admit() {
    {
      std::lock_guard lock(inboxMutex);
      for (std::shared_ptr<Exchange> &exchange : inbox) {
        Errand errand{std::move(exchange)};
        guard(errand, [&] { waiting.push_back(std::move(errand)); });
      }
      inbox.clear();
    }
    for (; !resting.empty() && resting.begin()->first <= Clock::now();
         resting.erase(resting.begin()))
      waiting.push_front(std::move(resting.begin()->second));
    // One that is paused waits for its reader, who may be waiting for one of these.
    int64_t room = connections - std::ssize(active);
    if (room < std::ssize(waiting))
      room += std::ranges::count_if(active, [](auto &one) { return one.second.attempt->isPaused; });
    for (; room > 0 && !waiting.empty(); waiting.pop_front()) {
      Errand &errand = waiting.front();
      if (errand.exchange->isAbandoned)
        continue;
      guard(errand, [&] {
        if (errand.redirects == 0)
          errand.sent = errand.asked = errand.exchange->request();
        errand.attempt =
            std::make_unique<Attempt>(loop.handle(), *errand.exchange, errand.sent, certificates);
        CURL *handle = errand.attempt->handle();
        active.emplace(handle, std::move(errand));
        --room;
      });
    }
  }

  void sweep() {
    nextSweep = after(std::min(timeout / 4, Seconds(1)));
    for (auto next = active.begin(); next != active.end();) {
      auto current = next++;
      Attempt &attempt = *current->second.attempt;
      Exchange &exchange = *current->second.exchange;
      if (exchange.isAbandoned) {
        active.erase(current);
      } else if (attempt.isPaused) {
        if (exchange.mayResume.exchange(false))
          attempt.resume();
      } else if (Clock::now() - attempt.lastHeard > timeout) {
        Errand errand = std::move(active.extract(current).mapped());
        guard(errand, [&] {
          retry(errand, fmt::format("nothing came for {:g} s", timeout.count()), kHeavyStrike);
        });
      }
    }
  }

  void conclude(Errand &errand, CURLcode code) {
    Attempt &attempt = *errand.attempt;
    code = attempt.conclude(code);
    hasHadReply |= !attempt.reply.headers.empty();
    if (code == CURLE_OUT_OF_MEMORY)
      throw std::bad_alloc();
    if (code == CURLE_PEER_FAILED_VERIFICATION)
      throw errand.failure(attempt.describe(code) +
                           "; to trust another authority, name its certificate in SSL_CERT_FILE");
    if (code != CURLE_OK && !isTransient(code))
      throw errand.failure(attempt.describe(code));
    // Where nothing has ever answered, the address is probably wrong.
    if (code != CURLE_OK)
      return retry(errand, attempt.describe(code),
                   isUnreachable(code) && !hasHadReply ? kHeavyStrike : 1);
    if (!attempt.isAccepted) {
      std::string target = attempt.redirection();
      return target.empty() ? handleRefusal(errand) : follow(errand, target);
    }
    Exchange::Next next = errand.exchange->finish();
    if (next == Exchange::Next::Retry)
      return retry(errand, "the reply ends early");
    errand.attempt = nullptr;
    errand.redirects = 0;
    if (next == Exchange::Next::Done)
      errand.exchange->settle(std::nullopt);
    else
      waiting.push_front(std::move(errand));
  }

  void handleRefusal(Errand &errand) {
    const Attempt &attempt = *errand.attempt;
    Refusal refusal = errand.exchange->explain(attempt.reply, attempt.refusal);
    std::string reason = fmt::format("the server answers {}{}", attempt.reply.status,
                                     refusal.detail.empty() ? "" : " (" + refusal.detail + ")");
    // The refusal may have led to fresh credentials, or to the bucket's region.
    if (!refusal.isTransient && !isTransient(attempt.reply.status) &&
        errand.exchange->request() == errand.asked)
      throw errand.failure(reason);
    retry(errand, reason, 1, std::min<Seconds>(attempt.retryAfter(), kLongestRetryAfter));
  }

  void follow(Errand &errand, const std::string &target) {
    Url from = *Url::parse(errand.sent.url);
    std::optional<Url> to = Url::parse(target);
    if (!to || !to->isHttp())
      throw errand.failure("the server redirects to an address that is neither HTTP nor HTTPS");
    bool keepsScheme = lowerCase(from.scheme) == lowerCase(to->scheme);
    if (!keepsScheme && lowerCase(to->scheme) == "http")
      throw errand.failure("the server redirects from HTTPS to plain HTTP");
    if (++errand.redirects > kMostRedirects)
      throw errand.failure(fmt::format("the server redirects more than {} times", kMostRedirects));
    if (!keepsScheme || lowerCase(from.host) != lowerCase(to->host) || !to->user.empty())
      errand.sent.authorization = {};
    errand.sent.url = target;
    errand.attempt = nullptr;
    waiting.push_front(std::move(errand));
  }

  void retry(Errand &errand, const std::string &reason, int strikes = 1, Seconds atLeast = {}) {
    errand.attempt = nullptr;
    errand.redirects = 0;
    Seconds backoff{0};
    if (int64_t progress = errand.exchange->progress(); progress > errand.progress) {
      errand.progress = progress;
      errand.strikes = errand.failures = 0;
    } else {
      backoff = std::min<Seconds>(kFirstBackoff * (1 << errand.failures++), timeout / 4) *
                std::uniform_real_distribution(0.5, 1.0)(jitter);
      errand.strikes += strikes;
      if (errand.strikes >= kMostStrikes)
        throw errand.failure(fmt::format("{}; gave up after {} attempts", reason, errand.failures));
    }
    resting.emplace(after(std::max(backoff, atLeast)), std::move(errand));
  }

  const Seconds timeout;
  const Error outOfMemory{ErrorKind::Memory, "the system is out of memory"};
  const int connections = connectionLimit();
  const std::string certificates = findCertificates();
  EventLoop loop{connections};
  std::atomic<bool> isClosing = false, wantsSweep = false;

  std::mutex inboxMutex;
  std::vector<std::shared_ptr<Exchange>> inbox;

  // Only the thread uses these.
  std::deque<Errand> waiting;
  std::unordered_map<CURL *, Errand> active;
  std::multimap<Clock::time_point, Errand> resting;
  Clock::time_point nextSweep;
  bool hasHadReply = false;
  std::minstd_rand jitter{std::random_device()()};

  std::thread thread;
  std::stop_callback<std::function<void()>> onStop;
};

HttpClient::HttpClient(double timeout, const std::stop_token &stop)
    : worker(std::make_unique<Worker>(timeout, stop)) {}

HttpClient::~HttpClient() = default;

void HttpClient::enqueue(std::shared_ptr<Exchange> exchange) {
  worker->enqueue(std::move(exchange));
}

void HttpClient::abandon(Exchange &exchange) {
  exchange.isAbandoned = true;
  if (!exchange.isSettled())
    worker->notify();
}

void HttpClient::resume(Exchange &exchange) {
  exchange.mayResume = true;
  worker->notify();
}

} // namespace pipec::runtime
