// A loader's hold on one GPU: its primary context, two streams and a stock of events.

#ifndef PIPEC_RUNTIME_CUDA_DEVICE_H
#define PIPEC_RUNTIME_CUDA_DEVICE_H

#include "Cuda/Driver.h"

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace pipec::runtime::cuda {

/// Whatever needs the context shares it, so it lasts as long as the loader or any batch.
class Device {
public:
  /// The driver has been started. Without an ordinal it is LOCAL_RANK, else 0. Throws Error.
  explicit Device(std::optional<int> ordinal);
  Device(const Device &) = delete;
  ~Device();

  int ordinal() const { return number; }
  /// As in "CUDA device 0 (NVIDIA H100)".
  const std::string &name() const { return description; }

  /// For uploads and kernels.
  Stream stream() const { return work; }
  /// For copies of delivered batches, which must not queue behind later ones.
  Stream readbackStream() const { return readback; }

  /// Throws Error unless a consumer's stream is of the primary context.
  void requireOwn(Stream stream) const;

  /// Whether this is the child of a fork, where nothing of the device may be touched.
  bool isInherited() const;

private:
  friend class Current;
  friend class Event;
  void release();

  const int createdAtDepth;
  int number = 0;
  int handle = 0;
  std::string description;
  ContextHandle context = nullptr;
  Stream work = nullptr, readback = nullptr;

  std::mutex mutex; ///< Guards what follows.
  std::vector<EventHandle> idleEvents;
};

/// Makes the device's context current on this thread, and then restores the one before. Every
/// call that needs a context is made under one. It never throws: if it fails, so does that call.
class Current {
public:
  explicit Current(const Device &device);
  Current(const Current &) = delete;
  ~Current();

private:
  bool isPushed;
};

/// A point in a stream. Each function throws Error.
class Event {
public:
  /// The present end of `stream`.
  Event(std::shared_ptr<Device> device, Stream stream);
  Event(const Event &) = delete;
  ~Event();

  EventHandle handle() const { return event; }
  bool hasPassed() const;
  /// Sleeps until it has passed.
  void wait() const;
  /// What is queued on `stream` from now on runs after it.
  void precede(Stream stream) const;

private:
  void recycle();

  const std::shared_ptr<Device> device;
  EventHandle event = nullptr;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_DEVICE_H
