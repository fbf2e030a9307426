// Deals the passes of a parallel loop to the threads of a grid.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_THREADS_H
#define PIPEC_LIB_CONVERSION_DEVICE_THREADS_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

namespace pipec::device {

constexpr int32_t kThreadsPerBlock = 256;
/// The most bytes that one instruction loads or stores.
constexpr int64_t kWidestAccess = 16;

/// The elements of one thread: a run along one axis, and all of some short axes.
struct Tile {
  llvm::SmallVector<int64_t> shape;
  size_t runAxis = 0;
  /// The extents, known only at run time, that must be multiples of the run's length.
  llvm::SetVector<mlir::Value> multiples;

  int64_t getRunLength() const { return shape[runAxis]; }
  int64_t getSize() const { return llvm::product_of(shape); }
};

/// Nothing if the loop is too short for a second kernel to pay.
std::optional<Tile> chooseTile(kernel::KernelBuilder &b, mlir::scf::ParallelOp grid);

/// With no tile, each pass has a thread.
mlir::Value countThreads(kernel::KernelBuilder &b, mlir::scf::ParallelOp grid, const Tile *tile);

/// Replaces `grid`, in a kernel, with one thread's share of it.
void distribute(mlir::scf::ParallelOp grid, const Tile *tile);

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_THREADS_H
