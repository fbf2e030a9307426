// A map after `to_device`, run on one row: by its launcher, or by its kernel on the host.

#ifndef PIPEC_RUNTIME_CUDA_DEVICE_MAP_H
#define PIPEC_RUNTIME_CUDA_DEVICE_MAP_H

#include "Core/Scope.h"
#include "Cuda/Shipment.h"

namespace pipec::runtime::cuda {

/// Each function takes a chunk of one sound row, and gives one that is ready and may have failed.
class DeviceMap {
public:
  DeviceMap(Scope &scope, const StagePlan &plan, const Schema &input);

  const Schema &schema() const { return outputSchema; }

  /// The input is that row of the shipment. Throws Error if the device is at fault, not the row.
  ChunkPtr launch(const Chunk &input, const Pass &pass, Shipment &shipment, int64_t row) const;
  ChunkPtr compute(const Chunk &input, const Pass &pass) const;

private:
  template <typename Run>
  ChunkPtr apply(const Chunk &input, NumberMemory *numbers, Run run) const;

  Scope &scope;
  const StagePlan &plan;
  const Schema inputSchema;
  const Schema outputSchema;
  KernelPlan launcher;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_DEVICE_MAP_H
