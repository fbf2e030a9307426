// The layouts of a launcher's buffers, and their copies on the device.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_BUFFERS_H
#define PIPEC_LIB_CONVERSION_DEVICE_BUFFERS_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace pipec::device {

/// Where the elements of a buffer are. What its type knows is a constant.
struct Layout {
  Layout(kernel::KernelBuilder &b, mlir::Value buffer);

  /// The number of elements from `address` to the end of the last one.
  mlir::Value buildSpan(kernel::KernelBuilder &b) const;

  /// A buffer with this layout, whose source is the flat memory at `address`.
  mlir::memref::ReinterpretCastOp buildBuffer(kernel::KernelBuilder &b) const;

  /// Derives the strides from the sizes, if the type says that they follow.
  void deriveStrides(kernel::KernelBuilder &b);

  mlir::MemRefType type;
  mlir::Value address, offset;
  llvm::SmallVector<mlir::Value> sizes, strides;
};

/// An extent, as the very value that the buffer was made with where that is known.
mlir::Value getExtent(kernel::KernelBuilder &b, mlir::Value buffer, int64_t axis);

/// Queues a copy of a host buffer to the device. If it is `recycled`, the next pass of a loop may
/// take its memory.
mlir::Value upload(kernel::KernelBuilder &b, mlir::Value buffer, bool recycled);

/// Waits for the device, and gives the scalar in one of its buffers of rank 0.
mlir::Value readBack(kernel::KernelBuilder &b, mlir::Value cell);

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_BUFFERS_H
