// How the runtime's threads and the interpreter keep out of each other's way.
//
// Nothing here waits for the runtime while it holds the GIL, and nothing takes the GIL to drop a
// reference, since the runtime may then hold a lock.

#ifndef PIPEC_PYTHON_INTERPRETER_H
#define PIPEC_PYTHON_INTERPRETER_H

#include <nanobind/nanobind.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>

namespace pipec::python {

namespace nb = nanobind;

/// How long a wait goes without looking for signals.
constexpr std::chrono::milliseconds kSlice(50);

/// Releases the GIL for its lifetime.
class Outside {
public:
  Outside() : state(PyEval_SaveThread()) {}
  Outside(const Outside &) = delete;
  ~Outside();

private:
  PyThreadState *state;
};

/// Holds the GIL on one of the runtime's threads. It is false once the interpreter is exiting.
class Inside {
public:
  Inside();
  Inside(const Inside &) = delete;
  ~Inside();

  explicit operator bool() const { return hasEntered; }

private:
  bool hasEntered;
  PyGILState_STATE state = {};
};

/// A reference that any thread may drop. The object goes with the next `releaseDropped`.
using Reference = std::shared_ptr<PyObject>;
Reference share(nb::object object);
void releaseDropped();

/// Calls Python. If the interpreter exits meanwhile, the thread sleeps for good.
nb::object call(nb::handle callable, std::span<PyObject *const> arguments);

/// Runs `work` on a thread of its own, for which the interpreter's exit waits. What it captures is
/// destroyed there too, before the future is ready.
std::future<void> startApart(std::function<void()> work);
/// Waits without the GIL, and throws what the work, a signal's handler or `meanwhile` raised.
void await(std::future<void> future, const std::function<void()> &meanwhile = [] {});

/// Waits for all that `startApart` began, and then keeps the runtime's threads out of Python.
void leaveInterpreter(double seconds);

/// The forks that lie between the process that imported the module and this one.
int forkCount();

/// Bytes that are not UTF-8 are escaped, as `errors` says.
nb::str decode(std::string_view text, const char *errors = "backslashreplace");
std::string toString(nb::handle bytes);

} // namespace pipec::python

#endif // PIPEC_PYTHON_INTERPRETER_H
