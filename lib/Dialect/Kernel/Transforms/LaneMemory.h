// Loads and stores for all lanes of a vector.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANEMEMORY_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANEMEMORY_H

#include "Lanes.h"

namespace pipec::kernel {

/// A strided memref of numbers or bools. No access touches anything outside it.
class LaneMemory {
public:
  using Indices = llvm::ArrayRef<Lanes>;

  LaneMemory(LaneBuilder &b, mlir::Value memref);

  /// Whether a few loads of consecutive elements cover the lanes.
  bool formsRuns(Indices indices, Axes axes) const;
  /// If `isMasked`, some lanes may address anything, and get any value.
  mlir::Value loadRuns(Indices indices, Axes axes, bool isMasked);
  /// Some lane of `mask` is set, if it has a value.
  mlir::Value gather(Indices indices, Axes axes, const Lanes &mask);

  /// False unless the lanes form runs without gaps.
  bool store(Indices indices, mlir::Value vector);

private:
  /// Lanes whose elements lie at known distances from each other, and close together.
  struct Run {
    llvm::SmallVector<int64_t> lanes;
    llvm::SmallVector<int64_t> places; ///< Of each lane's element, from that of the first.

    int64_t length() const { return places.back() + 1; }
  };

  llvm::SmallVector<Run> findRuns(Indices indices, Axes axes) const;
  mlir::Value buildPosition(Indices indices, Axes axes, int64_t lane);
  mlir::Value buildPositions(Indices indices, Axes axes, const Lanes &mask);
  mlir::Value loadRun(mlir::Value start, int64_t length, bool mayLeaveMemory);
  mlir::Value gatherPixels(Indices indices, Axes axes, const Lanes &mask);
  mlir::Value fromStored(mlir::Value vector);
  mlir::VectorType vectorOf(int64_t length) const { return mlir::VectorType::get(length, stored); }

  LaneBuilder &b;
  mlir::Type element, stored; ///< A bool is stored as a byte.
  llvm::SmallVector<int64_t> staticStrides;
  llvm::SmallVector<mlir::Value> strides;
  mlir::Value flat, flatSize; ///< From the first element to the last, with what lies between.
};

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANEMEMORY_H
