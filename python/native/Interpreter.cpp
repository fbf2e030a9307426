// Shared state is atomic, because the child of a fork could inherit a lock that is held.

#include "Interpreter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace pipec::python {
namespace {

struct Dropped {
  PyObject *object;
  Dropped *next;
};

std::atomic<Dropped *> dropped = nullptr;
std::atomic<bool> isExiting = false;
/// Threads that are on their way to the GIL, and those of `startApart`.
std::atomic<int> entering = 0, apart = 0;
int forks = 0;

[[maybe_unused]] const int forkHandler = pthread_atfork(nullptr, nullptr, [] {
  ++forks;
  entering = apart = 0;
});

/// Before 3.14, Python ends a thread that wants the GIL during its exit by unwinding the stack,
/// which no frame of the runtime would survive.
template <typename Action>
void orSleepForGood(Action action) {
  struct Trap {
    bool isSet = true;
    ~Trap() {
      while (isSet)
        pause();
    }
  } trap;
  action();
  trap.isSet = false;
}

bool enter(PyGILState_STATE &state) {
  ++entering;
  bool isOpen = !isExiting;
  if (isOpen)
    orSleepForGood([&] { state = PyGILState_Ensure(); });
  --entering;
  return isOpen;
}

/// Keeps a thread's state between calls, and with it the values of `threading.local`.
struct LastingState {
  LastingState() { PyGILState_Ensure(); }
  LastingState(const LastingState &) = delete;
  ~LastingState() {
    if (PyGILState_STATE state = {}; enter(state)) {
      PyGILState_Release(PyGILState_LOCKED);
      orSleepForGood([&] { PyGILState_Release(state); });
    }
  }
};

} // namespace

Outside::~Outside() {
  orSleepForGood([this] { PyEval_RestoreThread(state); });
}

Inside::Inside() {
  bool isNewThread = !isExiting && !PyGILState_GetThisThreadState();
  hasEntered = enter(state);
  if (hasEntered && isNewThread) {
    thread_local LastingState lasting;
  }
}

Inside::~Inside() {
  if (hasEntered)
    PyGILState_Release(state);
}

Reference share(nb::object object) {
  return {object.release().ptr(), [](PyObject *unwanted) {
            auto *entry = new Dropped{unwanted, dropped};
            while (!dropped.compare_exchange_weak(entry->next, entry)) {
            }
          }};
}

void releaseDropped() {
  if (!dropped.load(std::memory_order_relaxed))
    return;
  nb::error_scope keepsPendingError;
  for (Dropped *list = dropped.exchange(nullptr); list;) {
    std::unique_ptr<Dropped> entry(std::exchange(list, list->next));
    orSleepForGood([&] { Py_DECREF(entry->object); });
  }
}

nb::object call(nb::handle callable, std::span<PyObject *const> arguments) {
  PyObject *result = nullptr;
  orSleepForGood([&] {
    result = PyObject_Vectorcall(callable.ptr(), arguments.data(), arguments.size(), nullptr);
  });
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

std::future<void> startApart(std::function<void()> work) {
  std::promise<void> promise;
  std::future<void> future = promise.get_future();
  std::thread([work = std::move(work), promise = std::move(promise)]() mutable {
    try {
      std::exchange(work, nullptr)();
      promise.set_value();
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
    --apart;
  }).detach();
  ++apart;
  return future;
}

void await(std::future<void> future, const std::function<void()> &meanwhile) {
  auto isReady = [&] {
    Outside outside;
    return future.wait_for(kSlice) == std::future_status::ready;
  };
  while (!isReady()) {
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
    meanwhile();
  }
  releaseDropped();
  future.get();
}

void leaveInterpreter(double seconds) {
  using namespace std::chrono;
  auto deadline = steady_clock::now() + duration<double>(seconds);
  Outside outside;
  while (apart > 0 && steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  isExiting = true;
  while (entering > 0)
    std::this_thread::sleep_for(1ms);
}

int forkCount() { return forks; }

nb::str decode(std::string_view text, const char *errors) {
  PyObject *decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), errors);
  if (!decoded)
    throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string toString(nb::handle bytes) {
  auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

} // namespace pipec::python
