// The test driver's settings, devices and contexts, its injected errors and its count of leaks.

#include "TestDriver.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace testdriver {
namespace {

constexpr int kViolationStatus = 70;

struct ContextStack {
  CUcontext contexts[16];
  size_t depth;
};
thread_local ContextStack stack;

State *makeState() {
  auto *made = new State;
  const char *text = std::getenv("PIPEC_TEST_DRIVER");
  std::istringstream settings(text ? text : "");
  for (std::string name, value; std::getline(settings, name, '=');) {
    std::getline(settings, value, ',');
    made->settings[name] = value;
  }
  return made;
}

void shutDown() {
  State &gpu = state();
  if (gpu.process != getpid())
    return;
  std::lock_guard lock(gpu.mutex);
  gpu.hasExited = true;
  if (gpu.settings.contains("counts")) {
    std::ofstream file(gpu.settings["counts"]);
    for (const auto &[name, count] : gpu.counts)
      file << name << ' ' << count << '\n';
  }
  size_t retains = 0;
  for (const CUctx_st &context : gpu.contexts)
    retains += context.retains;
  std::string leaks;
  for (auto [what, count] : {std::pair{"device blocks", gpu.deviceBlocks.size()},
                             {"pinned blocks", gpu.pinnedBlocks.size()},
                             {"streams", gpu.streams.size()},
                             {"events", gpu.events.size()},
                             {"modules", gpu.modules.size()},
                             {"contexts", retains}})
    if (count > 0)
      leaks += (leaks.empty() ? "" : ", ") + std::to_string(count) + " " + what;
  if (!leaks.empty() && !setting("may_leak", 0))
    violation("leaked " + leaks);
}

CUcontext primaryContext(const Call &call, CUdevice device) {
  call.require(device >= 0 && device < std::ssize(state().contexts), "there is no such device");
  return &state().contexts[device];
}

struct ErrorText {
  const char *name, *text;
};

CUresult spell(CUresult error, const char *ErrorText::*part, const char **spelling) {
#define ERROR_TEXT(name, text)                                                                     \
  {                                                                                                \
    name, { #name, text }                                                                          \
  }
  static const auto &texts = *new std::map<CUresult, ErrorText>{
      ERROR_TEXT(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
      ERROR_TEXT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
      ERROR_TEXT(CUDA_ERROR_INVALID_PTX, "the PTX does not compile"),
      ERROR_TEXT(CUDA_ERROR_NOT_FOUND, "no such symbol"),
      ERROR_TEXT(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
      ERROR_TEXT(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources for a launch"),
      ERROR_TEXT(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the library and the kernel module differ"),
      ERROR_TEXT(CUDA_ERROR_UNKNOWN, "unknown error")};
#undef ERROR_TEXT
  *spelling = texts.contains(error) ? texts.at(error).*part : nullptr;
  return *spelling ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

} // namespace

State &state() {
  static State *const gpu = makeState();
  return *gpu;
}

int64_t setting(const std::string &name, int64_t otherwise) {
  auto found = state().settings.find(name);
  return found == state().settings.end() ? otherwise : std::stoll(found->second);
}

void violation(const std::string &complaint) {
  std::fprintf(stderr, "test driver: %s\n", complaint.c_str());
  _exit(kViolationStatus);
}

void Call::require(bool condition, const std::string &complaint) const {
  if (!condition)
    violation(name + ": " + complaint);
}

CUcontext Call::context() const {
  require(stack.depth > 0, "this thread has no current context");
  CUcontext current = stack.contexts[stack.depth - 1];
  require(current->retains > 0, "the current context has been released");
  return current;
}

CUresult serve(const char *name, const std::function<CUresult(Call &)> &body) {
  State &gpu = state();
  std::string_view symbol = name;
  Call call{std::string(symbol.substr(0, symbol.find('_')))};
  call.require(gpu.process == 0 || gpu.process == getpid(), "called in the child of a fork");
  call.lock = std::unique_lock(gpu.mutex);
  call.require(gpu.process != 0 || call.name == "cuInit", "called before cuInit");
  call.require(!gpu.hasExited, "called after the driver has shut down");
  int64_t count = ++gpu.counts[call.name];
  if (auto found = gpu.settings.find("fail");
      found != gpu.settings.end() && found->second == call.name && count >= setting("at", 1) &&
      count - setting("at", 1) < setting("times", 1))
    return static_cast<CUresult>(setting("error", CUDA_ERROR_UNKNOWN));
  if (auto found = gpu.settings.find("ignore");
      found != gpu.settings.end() && found->second == call.name)
    return CUDA_SUCCESS;
  return body(call);
}

} // namespace testdriver

using namespace testdriver;

CUresult cuInit(unsigned flags) {
  return serve(__func__, [&](Call &call) {
    call.require(flags == 0, "the flags must be 0");
    State &gpu = state();
    if (setting("devices", 1) == 0)
      return CUDA_ERROR_NO_DEVICE;
    if (gpu.process == 0) {
      gpu.process = getpid();
      gpu.random.seed(setting("seed", 0));
      gpu.contexts.resize(setting("devices", 1));
      for (CUctx_st &context : gpu.contexts)
        context.legacy = &gpu.allStreams.emplace_back(CUstream_st{&context, false});
      std::atexit(shutDown);
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuDriverGetVersion(int *version) {
  *version = setting("version", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  return spell(error, &ErrorText::name, name);
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  return spell(error, &ErrorText::text, text);
}

CUresult cuDeviceGetCount(int *count) {
  return serve(__func__, [&](Call &) {
    *count = state().contexts.size();
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return serve(__func__, [&](Call &) {
    *device = ordinal;
    return ordinal >= 0 && ordinal < std::ssize(state().contexts) ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return serve(__func__, [&](Call &call) {
    primaryContext(call, device);
    std::snprintf(name, size, "test driver");
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return serve(__func__, [&](Call &call) {
    *context = primaryContext(call, device);
    ++(*context)->retains;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return serve(__func__, [&](Call &call) {
    call.require(primaryContext(call, device)->retains-- > 0, "the context is not retained");
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return serve(__func__, [&](Call &call) {
    call.require(context && context->retains > 0, "the context is not retained");
    call.require(stack.depth < std::size(stack.contexts), "contexts are pushed and never popped");
    stack.contexts[stack.depth++] = context;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return serve(__func__, [&](Call &call) {
    call.require(stack.depth > 0, "this thread has no current context");
    *context = stack.contexts[--stack.depth];
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = stack.depth > 0 ? stack.contexts[stack.depth - 1] : nullptr;
  return CUDA_SUCCESS;
}

/// How often a function has been called.
extern "C" int64_t pipec_test_count(const char *name) {
  std::lock_guard lock(state().mutex);
  return state().counts[name];
}
