// Finds the driver's functions, and keeps calls away from a driver that is no longer there.

#include "Cuda/Driver.h"

#include "Core/Machine.h"
#include "Core/Messages.h"
#include "Core/Strand.h"

#include <atomic>
#include <cstdlib>
#include <dlfcn.h>
#include <thread>

namespace pipec::runtime::cuda {
namespace {

constexpr const char *kLibrary = "libcuda.so.1";
/// A thread that waits for a stuck stream must not keep the process from ending.
constexpr Seconds kExitPatience{2};

// None of these has a destructor, so they outlast every loader.
Driver table;
int startedAtDepth = 0;
std::atomic<int> runningCalls = 0;
std::atomic<bool> isExiting = false;

/// Is registered after the driver's own handlers, and so runs before them.
void stopCalls() {
  isExiting = true;
  Stopwatch watch;
  while (forkDepth() == startedAtDepth && runningCalls > 0 && watch.elapsed() < kExitPatience)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
}

template <typename... Args>
void bind(void *library, const char *symbol, Call<Args...> &call) {
  call.function = reinterpret_cast<Result (*)(Args...)>(dlsym(library, symbol));
  if (!call.function)
    throw Error(ErrorKind::Device,
                fmt::format("the CUDA driver is too old: {} lacks {}", kLibrary, symbol));
}

std::string start() {
  // It is never closed: the driver has threads and exit handlers.
  void *library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fmt::format("there is no CUDA driver ({})", dlerror());
#define PIPEC_BIND(name, cudaName, suffix, ...) bind(library, #cudaName suffix, table.name);
  PIPEC_CUDA_FUNCTIONS(PIPEC_BIND)
#undef PIPEC_BIND

  startedAtDepth = forkDepth();
  Result result = table.init.attempt(0);
  if (result == kStubLibrary)
    return fmt::format("there is no CUDA driver ({} is the Toolkit's stub)", kLibrary);
  int count = 0;
  if (result == kSuccess)
    table.deviceGetCount(&count);
  else if (result != kNoDevice)
    throw Error(ErrorKind::Device,
                fmt::format("the CUDA driver does not start: {}{}", describe(result),
                            result == kNotInitialized
                                ? "; it cannot be used after a fork from a process that used it"
                                : ""));
  if (count == 0)
    return "there is no CUDA device";
  std::atexit(stopCalls);
  return "";
}

} // namespace

Permit::Permit() {
  ++runningCalls;
  if (isExiting)
    result = kDeinitialized;
  else if (forkDepth() != startedAtDepth)
    result = kNotInitialized;
}

Permit::~Permit() { --runningCalls; }

std::string startDriver() {
  static const std::string &absence = *new std::string(start());
  return absence;
}

const Driver &driver() { return table; }

std::string driverVersion() {
  int version = 0;
  table.driverGetVersion(&version);
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string describe(Result result) {
  if (forkDepth() != startedAtDepth)
    return "CUDA cannot be used in the child of a fork";
  const char *name = nullptr, *text = nullptr;
  if (table.getErrorName.attempt(result, &name) != kSuccess ||
      table.getErrorString.attempt(result, &text) != kSuccess)
    return isExiting ? "the process is exiting" : fmt::format("CUDA error {}", result);
  return fmt::format("{} ({})", text, name);
}

void check(Result result, const char *function) {
  if (result != kSuccess)
    throw Error(result == kOutOfMemory ? ErrorKind::Memory : ErrorKind::Device,
                fmt::format("{} failed: {}", function, describe(result)));
}

} // namespace pipec::runtime::cuda
