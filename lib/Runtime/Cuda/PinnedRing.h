// Page-locked host memory, from which the GPU copies without the CPU.

#ifndef PIPEC_RUNTIME_CUDA_PINNED_RING_H
#define PIPEC_RUNTIME_CUDA_PINNED_RING_H

#include "Core/Context.h"
#include "Core/Results.h"
#include "Cuda/Device.h"

namespace pipec::runtime::cuda {

/// Its buffers count against the loader's budget, and go round from the stage that fills them to
/// the copy that empties them. Any thread may use it.
class PinnedRing final : public NumberMemory {
public:
  PinnedRing(Context &context, std::shared_ptr<Device> device);
  ~PinnedRing() override;

  BufferPool &pool() const { return *buffers; }
  std::byte *allocate(int64_t bytes, Payloads &owner) override;

  /// Whether these bytes lie within one of its buffers.
  bool holds(const void *data, int64_t bytes) const;

private:
  class Registry;
  const std::shared_ptr<Registry> registry;
  const std::shared_ptr<BufferPool> buffers;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_PINNED_RING_H
