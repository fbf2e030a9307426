// What a scalar of a loop body is across the iterations that one vector covers.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANES_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANES_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

namespace pipec::kernel {

/// Either a vector, or a scalar plus a constant for each lane. The second form is what lets an
/// index become a contiguous load.
struct Lanes {
  mlir::Value value;
  /// Empty for a vector, and for a scalar that is the same in all lanes.
  llvm::SmallVector<int64_t, 0> offsets;

  bool isVector() const { return mlir::isa<mlir::VectorType>(value.getType()); }
  bool isUniform() const { return !isVector() && offsets.empty(); }
  int64_t offset(int64_t lane) const { return offsets.empty() ? 0 : offsets[lane]; }

  /// `base` plus `offsetOf(lane)` in each of `count` lanes.
  static Lanes affine(mlir::Value base, int64_t count,
                      llvm::function_ref<int64_t(int64_t)> offsetOf);

  mlir::Value toVector(KernelBuilder &b, int64_t count) const;
};

/// A constant vector of integers of type `scalar`.
mlir::Value buildConstantVector(KernelBuilder &b, mlir::Type scalar,
                                llvm::ArrayRef<int64_t> values);

mlir::Value buildSplat(KernelBuilder &b, mlir::Value scalar, int64_t count);

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANES_H
