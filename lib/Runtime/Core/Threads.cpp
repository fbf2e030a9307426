// Turns a refused thread into an error, and keeps oneTBB from meeting one.

#include "Core/Threads.h"

#include "Core/Machine.h"
#include "Core/Messages.h"
#include "Core/Scheduler.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <csignal>
#include <shared_mutex>
#include <unistd.h>
#include <utility>

namespace pipec::runtime {
namespace {

using namespace std::chrono_literals;

Error refused(const std::string &what, const std::system_error &error) {
  return {ErrorKind::Memory,
          fmt::format("cannot start {}: {}; lower --threads, or raise the limit on threads "
                      "(ulimit -u, pids.max) or on memory (ulimit -v)",
                      what, error.code().message())};
}

/// Has so many threads at once, and returns when the system counts none of them any longer.
void probe(int count) {
  std::vector<pid_t> ids(count);
  {
    std::shared_mutex gate;
    std::vector<std::jthread> threads;
    threads.reserve(count);
    std::lock_guard closed(gate);
    for (pid_t &id : ids)
      threads.emplace_back([&] {
        id = gettid();
        std::shared_lock passing(gate);
      });
  }
  // A thread can be joined a moment before it is gone. A debugger may keep it for longer.
  auto deadline = std::chrono::steady_clock::now() + 1s;
  for (pid_t id : ids)
    while (tgkill(getpid(), id, 0) == 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
}

/// Makes TBB start workers, by tasks that wait for each other. Those that are busy for another
/// loader never come, but they are running already.
void gatherWorkers(int count) {
  struct Meeting {
    std::mutex mutex;
    std::condition_variable complete;
    int arrived = 0;
  };
  auto attend = [meeting = std::make_shared<Meeting>(), count,
                 deadline = std::chrono::steady_clock::now() + 200ms] {
    std::unique_lock lock(meeting->mutex);
    if (++meeting->arrived > count)
      meeting->complete.notify_all();
    meeting->complete.wait_until(lock, deadline, [&] { return meeting->arrived > count; });
  };
  tbb::task_arena arena(count, /*reserved_for_masters=*/0);
  for (int worker = 0; worker < count; ++worker)
    arena.enqueue(attend);
  attend();
}

/// TBB's workers belong to the process. It is never destroyed, and so neither are they.
struct Workers {
  static Workers &get() {
    static auto *workers = new Workers;
    return *workers;
  }

  /// TBB keeps one core for a thread that joins in, but a consumer only waits. The lowest limit
  /// holds, so it is only ever raised.
  void allow(int count) {
    if (count <= allowed)
      return;
    control = std::make_unique<tbb::global_control>(kParallelism, count + 1);
    allowed = count;
  }

  void start(int count) {
    int limit = static_cast<int>(tbb::global_control::active_value(kParallelism)) - 1;
    count = std::min(count, std::max(limit, 1));
    if (count <= started)
      return;
    probe(count - started);
    gatherWorkers(count);
    started = count;
  }

  static constexpr auto kParallelism = tbb::global_control::max_allowed_parallelism;

  std::mutex mutex; ///< Guards what follows.
  tbb::task_scheduler_handle keepsThem{tbb::attach()};
  std::unique_ptr<tbb::global_control> control;
  int allowed = tbb::info::default_concurrency() - 1;
  int reserved = 0, started = 0;
};

} // namespace

std::thread startThread(std::function<void()> body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error &error) {
    throw refused("a thread", error);
  }
}

std::thread startThread(Scheduler &scheduler, std::function<void()> body) {
  return startThread([&scheduler, body = std::move(body)] {
    try {
      body();
    } catch (const std::exception &) {
      scheduler.stopWithCurrentError();
    }
  });
}

bool tryToAddThread(std::vector<std::thread> &threads, Scheduler &scheduler,
                    const std::function<void()> &body) noexcept {
  try {
    if (threads.size() == threads.capacity())
      threads.reserve(2 * threads.size() + 1);
    threads.push_back(startThread(scheduler, body));
    return true;
  } catch (const std::exception &) {
    return false;
  }
}

WorkerReservation::WorkerReservation(int count) : count(count) {
  static const int firstDepth = forkDepth();
  if (forkDepth() != firstDepth)
    throw usageError("cannot make a loader after a fork from a process that has made one; "
                     "start the process with exec or spawn");
  Workers &workers = Workers::get();
  std::lock_guard lock(workers.mutex);
  workers.allow(count);
  try {
    workers.start(workers.reserved + count);
  } catch (const std::system_error &error) {
    throw refused(count == 1 ? "a thread" : fmt::format("{} threads", count), error);
  }
  workers.reserved += count;
}

WorkerReservation::~WorkerReservation() {
  Workers &workers = Workers::get();
  std::lock_guard lock(workers.mutex);
  workers.reserved -= count;
}

} // namespace pipec::runtime
