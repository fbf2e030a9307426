// Replaces a parallel loop with GPU kernels and the call that launches one.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_LAUNCH_H
#define PIPEC_LIB_CONVERSION_DEVICE_LAUNCH_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec::device {

struct LaunchOptions {
  bool tile;         ///< Whether to add a kernel whose threads take tiles.
  bool followsFault; ///< Whether an earlier kernel may have failed.
};

/// What `grid` reads from the host's memory is passed by value, uploaded, or made a constant.
void launch(mlir::scf::ParallelOp grid, mlir::gpu::GPUModuleOp kernels,
            const llvm::DenseSet<mlir::Value> &deviceBuffers, LaunchOptions options);

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_LAUNCH_H
