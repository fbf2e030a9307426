// Loads and stores for all lanes of a vector.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANEMEMORY_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANEMEMORY_H

#include "Lanes.h"

namespace pipec::kernel {

/// The elements of a strided memref that the lanes address.
class LaneMemory {
public:
  LaneMemory(KernelBuilder &b, mlir::Value memref, llvm::ArrayRef<Lanes> indices, int64_t count);

  /// Touches nothing outside the memref. If there is a `mask`, some lane of it is set, and the
  /// others may address anything and get any value.
  mlir::Value load(mlir::Value mask);

  /// Whether the lanes form runs of consecutive elements, as `store` needs.
  bool isStorable() const;
  void store(mlir::Value vector);

private:
  /// Lanes whose elements lie at known distances from each other, and close together.
  struct Run {
    llvm::SmallVector<int64_t> lanes;
    int64_t length = 0;
  };

  void findRuns();
  int64_t staticOffset(int64_t lane) const;
  mlir::Value buildPosition(int64_t lane);
  mlir::Value loadRun(const Run &run, bool mayLeaveMemory);
  mlir::Value gather(mlir::Value mask);
  mlir::VectorType vectorOf(int64_t length) const;

  KernelBuilder &b;
  llvm::ArrayRef<Lanes> indices;
  int64_t count;
  llvm::SmallVector<int64_t> staticStrides;
  llvm::SmallVector<mlir::Value> strides;
  mlir::Value flat, flatSize; ///< From the first element to the last, with what lies between.
  llvm::SmallVector<Run> runs;
};

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANEMEMORY_H
