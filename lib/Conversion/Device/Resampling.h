// Resizing as parallel loops.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_RESAMPLING_H
#define PIPEC_LIB_CONVERSION_DEVICE_RESAMPLING_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec::device {

/// The result of `resize`, with the bits that the runtime's resampler gives. No extent is below 1.
mlir::Value buildResize(kernel::KernelBuilder &b, ResizeOp resize);

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_RESAMPLING_H
