// The part of CUDA's driver API that the runtime calls. It is declared here and found with dlopen,
// so that building needs no Toolkit and running needs no driver.

#ifndef PIPEC_RUNTIME_CUDA_DRIVER_H
#define PIPEC_RUNTIME_CUDA_DRIVER_H

#include <cstddef>
#include <string>

namespace pipec::runtime::cuda {

using Result = int;
using ContextHandle = struct OpaqueContext *;
using Stream = struct OpaqueStream *;
using EventHandle = struct OpaqueEvent *;
using ModuleHandle = struct OpaqueModule *;
using Function = struct OpaqueFunction *;

// A test compares both tables with cuda.h. An address on the device is a pointer here.

/// X(name, name in cuda.h, value)
#define PIPEC_CUDA_CONSTANTS(X)                                                                    \
  X(kSuccess, CUDA_SUCCESS, 0)                                                                     \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                     \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3)                                                \
  X(kDeinitialized, CUDA_ERROR_DEINITIALIZED, 4)                                                   \
  X(kStubLibrary, CUDA_ERROR_STUB_LIBRARY, 34)                                                     \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100)                                                          \
  X(kUnsupportedPtx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                      \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                                                          \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)                                                 \
  X(kStreamPerThread, CU_STREAM_PER_THREAD, 2)                                                     \
  X(kEventBlockingSync, CU_EVENT_BLOCKING_SYNC, 1)                                                 \
  X(kEventDisableTiming, CU_EVENT_DISABLE_TIMING, 2)                                               \
  X(kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                                      \
  X(kJitErrorLogSize, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)

/// X(name, name in cuda.h, suffix of its symbol, parameters...)
#define PIPEC_CUDA_FUNCTIONS(X)                                                                    \
  X(init, cuInit, "", unsigned)                                                                    \
  X(driverGetVersion, cuDriverGetVersion, "", int *)                                               \
  X(getErrorName, cuGetErrorName, "", Result, const char **)                                       \
  X(getErrorString, cuGetErrorString, "", Result, const char **)                                   \
  X(deviceGetCount, cuDeviceGetCount, "", int *)                                                   \
  X(deviceGet, cuDeviceGet, "", int *, int)                                                        \
  X(deviceGetName, cuDeviceGetName, "", char *, int, int)                                          \
  X(primaryCtxRetain, cuDevicePrimaryCtxRetain, "", ContextHandle *, int)                          \
  X(primaryCtxRelease, cuDevicePrimaryCtxRelease, "_v2", int)                                      \
  X(ctxPushCurrent, cuCtxPushCurrent, "_v2", ContextHandle)                                        \
  X(ctxPopCurrent, cuCtxPopCurrent, "_v2", ContextHandle *)                                        \
  X(ctxSynchronize, cuCtxSynchronize, "")                                                          \
  X(ctxGetStreamPriorityRange, cuCtxGetStreamPriorityRange, "", int *, int *)                      \
  X(streamCreateWithPriority, cuStreamCreateWithPriority, "", Stream *, unsigned, int)             \
  X(streamDestroy, cuStreamDestroy, "_v2", Stream)                                                 \
  X(streamGetCtx, cuStreamGetCtx, "", Stream, ContextHandle *)                                     \
  X(streamSynchronize, cuStreamSynchronize, "", Stream)                                            \
  X(streamWaitEvent, cuStreamWaitEvent, "", Stream, EventHandle, unsigned)                         \
  X(eventCreate, cuEventCreate, "", EventHandle *, unsigned)                                       \
  X(eventDestroy, cuEventDestroy, "_v2", EventHandle)                                              \
  X(eventRecord, cuEventRecord, "", EventHandle, Stream)                                           \
  X(eventQuery, cuEventQuery, "", EventHandle)                                                     \
  X(eventSynchronize, cuEventSynchronize, "", EventHandle)                                         \
  X(memGetInfo, cuMemGetInfo, "_v2", size_t *, size_t *)                                           \
  X(memAlloc, cuMemAlloc, "_v2", void **, size_t)                                                  \
  X(memFree, cuMemFree, "_v2", void *)                                                             \
  X(memHostRegister, cuMemHostRegister, "_v2", void *, size_t, unsigned)                           \
  X(memHostUnregister, cuMemHostUnregister, "", void *)                                            \
  X(memcpyHtoDAsync, cuMemcpyHtoDAsync, "_v2", void *, const void *, size_t, Stream)               \
  X(memcpyDtoHAsync, cuMemcpyDtoHAsync, "_v2", void *, const void *, size_t, Stream)               \
  X(memsetD32Async, cuMemsetD32Async, "", void *, unsigned, size_t, Stream)                        \
  X(moduleLoadDataEx, cuModuleLoadDataEx, "", ModuleHandle *, const void *, unsigned, int *,       \
    void **)                                                                                       \
  X(moduleUnload, cuModuleUnload, "", ModuleHandle)                                                \
  X(moduleGetFunction, cuModuleGetFunction, "", Function *, ModuleHandle, const char *)            \
  X(launchKernel, cuLaunchKernel, "", Function, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, unsigned, Stream, void **, void **)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none.
#define PIPEC_DEFINE_CONSTANT(name, cudaName, value) constexpr int name = value;
PIPEC_CUDA_CONSTANTS(PIPEC_DEFINE_CONSTANT)
#undef PIPEC_DEFINE_CONSTANT

/// As in "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
std::string describe(Result result);

/// Throws Error unless `result`, which `function` gave, is success.
void check(Result result, const char *function);

/// Is held during each call. The driver must not be called in the child of a fork, nor once the
/// process has begun to exit.
class Permit {
public:
  Permit();
  Permit(const Permit &) = delete;
  ~Permit();

  /// What to answer in the driver's place, or success.
  Result refusal() const { return result; }

private:
  Result result = kSuccess;
};

template <typename... Args>
struct Call {
  Result attempt(Args... arguments) const {
    Permit permit;
    return permit.refusal() == kSuccess ? function(arguments...) : permit.refusal();
  }
  /// Throws Error.
  void operator()(Args... arguments) const { check(attempt(arguments...), name); }

  const char *name;
  Result (*function)(Args...) = nullptr;
};

struct Driver {
#define PIPEC_DEFINE_CALL(name, cudaName, suffix, ...) Call<__VA_ARGS__> name{#cudaName};
  PIPEC_CUDA_FUNCTIONS(PIPEC_DEFINE_CALL)
#undef PIPEC_DEFINE_CALL
};

/// Opens and starts the driver, once for the process. Returns why there is no device to use, or
/// nothing. Throws Error if there is a driver and it does not work.
std::string startDriver();

/// Only once it has been started.
const Driver &driver();

/// The newest CUDA that the driver supports, as in "12.4".
std::string driverVersion();

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_DRIVER_H
