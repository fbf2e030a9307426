// Starts threads where the system may refuse them.

#ifndef PIPEC_RUNTIME_CORE_THREADS_H
#define PIPEC_RUNTIME_CORE_THREADS_H

#include <functional>
#include <thread>
#include <vector>

namespace pipec::runtime {

class Scheduler;

/// For a thread that is needed. Throws Error.
std::thread startThread(std::function<void()> body);
/// The same, and an exception that leaves `body` stops the loader.
std::thread startThread(Scheduler &scheduler, std::function<void()> body);

/// The same for one that only adds speed. Says whether it was added to `threads`.
bool tryToAddThread(std::vector<std::thread> &threads, Scheduler &scheduler,
                    const std::function<void()> &body) noexcept;

/// oneTBB starts its workers when it first needs them, and aborts if it cannot. So while one of
/// these lives, enough have been started for it.
class WorkerReservation {
public:
  /// Throws Error.
  explicit WorkerReservation(int count);
  WorkerReservation(const WorkerReservation &) = delete;
  ~WorkerReservation();

private:
  const int count;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_THREADS_H
