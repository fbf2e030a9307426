// libcurl says which sockets and which time to wait for, and is told when they are due.

#include "Remote/EventLoop.h"

#include "Remote/Exchange.h"

#include <algorithm>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace pipec::runtime {

EventLoop::EventLoop(int connections)
    : poller(epoll_create1(EPOLL_CLOEXEC)), doorbell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = doorbell}};
  if (poller >= 0 && doorbell >= 0 && epoll_ctl(poller, EPOLL_CTL_ADD, doorbell, &event) == 0)
    multi = curl.multi_init();
  if (!multi) {
    int reason = errno;
    ::close(poller);
    ::close(doorbell);
    throw systemError(reason, "cannot prepare to read URLs");
  }
  curl.multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, &onSocket);
  curl.multi_setopt(multi, CURLMOPT_SOCKETDATA, this);
  curl.multi_setopt(multi, CURLMOPT_TIMERFUNCTION, &onTimer);
  curl.multi_setopt(multi, CURLMOPT_TIMERDATA, this);
  curl.multi_setopt(multi, CURLMOPT_MAXCONNECTS, long{connections});
}

EventLoop::~EventLoop() {
  close();
  ::close(poller);
  ::close(doorbell);
}

void EventLoop::close() {
  if (multi)
    curl.multi_cleanup(std::exchange(multi, nullptr));
}

int EventLoop::onSocket(CURL *, curl_socket_t socket, int wanted, void *self, void *) {
  int poller = static_cast<EventLoop *>(self)->poller;
  epoll_event event{.events = (wanted & CURL_POLL_IN ? EPOLLIN : 0U) |
                              (wanted & CURL_POLL_OUT ? EPOLLOUT : 0U),
                    .data = {.fd = socket}};
  if (wanted == CURL_POLL_REMOVE)
    epoll_ctl(poller, EPOLL_CTL_DEL, socket, nullptr);
  else if (epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event) != 0)
    epoll_ctl(poller, EPOLL_CTL_MOD, socket, &event);
  return 0;
}

int EventLoop::onTimer(CURLM *, long milliseconds, void *self) {
  static_cast<EventLoop *>(self)->timer =
      milliseconds < 0 ? Clock::time_point::max()
                       : Clock::now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

std::vector<std::pair<CURL *, CURLcode>> EventLoop::turn(Clock::time_point deadline) {
  constexpr int kMostEvents = 64;
  constexpr int64_t kLongestWait = 3'600'000;
  auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, timer) - Clock::now());
  epoll_event events[kMostEvents];
  int count =
      epoll_wait(poller, events, kMostEvents, std::clamp<int64_t>(wait.count(), 0, kLongestWait));
  int running = 0;
  // libcurl 7.88 crashes if it is driven further with the request that it had no memory for.
  auto act = [&](curl_socket_t socket, int happenings) {
    if (curl.multi_socket_action(multi, socket, happenings, &running) == CURLM_OUT_OF_MEMORY)
      throw std::bad_alloc();
  };
  for (int i = 0; i < count; ++i) {
    eventfd_t rings = 0;
    if (events[i].data.fd == doorbell)
      eventfd_read(doorbell, &rings);
    else
      act(events[i].data.fd, (events[i].events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                                 (events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                                 (events[i].events & EPOLLERR ? CURL_CSELECT_ERR : 0));
  }
  if (Clock::time_point now = Clock::now(); timer <= now) {
    // libcurl does not repeat a time that it has told, even if it finds this call a little early.
    timer = now + std::chrono::milliseconds(2);
    Clock::time_point fallback = timer;
    act(CURL_SOCKET_TIMEOUT, 0);
    if (running == 0 && timer == fallback)
      timer = Clock::time_point::max();
  }
  std::vector<std::pair<CURL *, CURLcode>> ended;
  while (const CURLMsg *message = curl.multi_info_read(multi, &running))
    if (message->msg == CURLMSG_DONE)
      ended.emplace_back(message->easy_handle, message->data.result);
  return ended;
}

void EventLoop::wake() const { eventfd_write(doorbell, 1); }

} // namespace pipec::runtime
