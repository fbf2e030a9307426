// Uses the primary context, as the CUDA runtime and the frameworks do, so that pointers, streams
// and events pass freely between them and a loader.

#include "Cuda/Device.h"

#include "Core/Machine.h"
#include "Core/Messages.h"

namespace pipec::runtime::cuda {
namespace {

int chooseOrdinal(std::optional<int> given) {
  int ordinal = given ? *given : environmentInteger("LOCAL_RANK", 0).value_or(0);
  int count = 0;
  driver().deviceGetCount(&count);
  if (ordinal < 0 || ordinal >= count)
    throw usageError("there is no CUDA device {}{}; this process sees {}", ordinal,
                     given ? "" : ", which LOCAL_RANK names",
                     count == 1 ? "only device 0" : fmt::format("devices 0 to {}", count - 1));
  return ordinal;
}

} // namespace

Device::Device(std::optional<int> ordinal)
    : createdAtDepth(forkDepth()), number(chooseOrdinal(ordinal)) {
  char model[256] = {};
  driver().deviceGet(&handle, number);
  driver().deviceGetName(model, sizeof model - 1, handle);
  description = fmt::format("CUDA device {} ({})", number, model);
  try {
    driver().primaryCtxRetain(&context, handle);
    Current current(*this);
    // A transform is short, and must not wait for all the blocks of a training step.
    int least = 0, greatest = 0;
    driver().ctxGetStreamPriorityRange(&least, &greatest);
    driver().streamCreateWithPriority(&work, kStreamNonBlocking, greatest);
    driver().streamCreateWithPriority(&readback, kStreamNonBlocking, greatest);
  } catch (const Error &error) {
    release();
    throw Error(error.kind(), fmt::format("cannot use {}: {}", description, error.message()));
  }
}

Device::~Device() { release(); }

void Device::release() {
  if (!context)
    return;
  {
    Current current(*this);
    for (EventHandle event : idleEvents)
      driver().eventDestroy.attempt(event);
    for (Stream stream : {work, readback})
      if (stream)
        driver().streamDestroy.attempt(stream);
  }
  driver().primaryCtxRelease.attempt(handle);
}

void Device::requireOwn(Stream stream) const {
  Current current(*this);
  ContextHandle owner = nullptr;
  driver().streamGetCtx(stream, &owner);
  if (owner != context)
    throw usageError("the stream does not belong to the primary context of {}", description);
}

bool Device::isInherited() const { return forkDepth() != createdAtDepth; }

Current::Current(const Device &device)
    : isPushed(driver().ctxPushCurrent.attempt(device.context) == kSuccess) {}

Current::~Current() {
  ContextHandle popped = nullptr;
  if (isPushed)
    driver().ctxPopCurrent.attempt(&popped);
}

Event::Event(std::shared_ptr<Device> owner, Stream stream) : device(std::move(owner)) {
  Current current(*device);
  if (std::lock_guard lock(device->mutex); !device->idleEvents.empty()) {
    event = device->idleEvents.back();
    device->idleEvents.pop_back();
  }
  // A thread that waits must sleep, since the cores are busy decoding.
  if (!event)
    driver().eventCreate(&event, kEventBlockingSync | kEventDisableTiming);
  if (Result result = driver().eventRecord.attempt(event, stream); result != kSuccess) {
    recycle();
    check(result, driver().eventRecord.name);
  }
}

Event::~Event() { recycle(); }

/// A wait that is queued keeps what the event held then, so it may be recorded anew at once.
void Event::recycle() {
  if (device->isInherited())
    return;
  std::lock_guard lock(device->mutex);
  device->idleEvents.push_back(event);
}

bool Event::hasPassed() const {
  Current current(*device);
  Result result = driver().eventQuery.attempt(event);
  if (result != kNotReady)
    check(result, driver().eventQuery.name);
  return result == kSuccess;
}

void Event::wait() const {
  Current current(*device);
  if (Result result = driver().eventSynchronize.attempt(event); result != kSuccess)
    throw Error(ErrorKind::Device,
                fmt::format("work on {} failed: {}", device->name(), describe(result)));
}

void Event::precede(Stream stream) const {
  Current current(*device);
  driver().streamWaitEvent(stream, event, 0);
}

} // namespace pipec::runtime::cuda
