// Loads and stores the elements of a tile with as few instructions as their addresses allow.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_WIDEACCESS_H
#define PIPEC_LIB_CONVERSION_DEVICE_WIDEACCESS_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

namespace pipec::device {

/// The indices of one element for each lane.
using LaneIndices = llvm::ArrayRef<llvm::SmallVector<mlir::Value>>;

/// Whether the launcher passed `buffer` by its address. The rest are for such buffers alone, and
/// take each to span fewer than 2^31 elements and, if there are several lanes, to be aligned.
bool isParameterBuffer(mlir::Value buffer);

llvm::SmallVector<mlir::Value> loadWide(kernel::KernelBuilder &b, mlir::Value buffer,
                                        LaneIndices indices);

void storeWide(kernel::KernelBuilder &b, llvm::ArrayRef<mlir::Value> values, mlir::Value buffer,
               LaneIndices indices);

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_WIDEACCESS_H
