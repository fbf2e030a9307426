// The operator `to_device`, with the maps that follow it.

#ifndef PIPEC_RUNTIME_CUDA_TO_DEVICE_H
#define PIPEC_RUNTIME_CUDA_TO_DEVICE_H

#include "Stages/Builder.h"

namespace pipec::runtime::cuda {

/// Opens the stages that end with `last`, which is a `to_device` or a map after one. Returns null
/// if it is neither, or if there is no GPU and the stages are to run on the host. Throws Error.
StagePtr openOnDevice(Builder &builder, const StagePlan &last);

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_TO_DEVICE_H
