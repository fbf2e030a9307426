// What a scalar of a loop body is across the iterations that one vector covers.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANES_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANES_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

namespace pipec::kernel {

/// A bit for each axis of the loop.
using Axes = unsigned;

/// Either a vector, or *affine*: a scalar plus a constant step along each axis. The second form is
/// what lets an index become a contiguous load.
struct Lanes {
  mlir::Value value;
  /// Those along which it varies. A vector has lanes for these alone, so that the coordinates of a
  /// pixel are computed once for all its channels.
  Axes axes = 0;
  /// Empty for a vector, and for a scalar that is the same in all lanes.
  llvm::SmallVector<int64_t, 4> steps;
  /// If set, the affine form is a guess, which is right whenever this scalar is true.
  mlir::Value holds;
  /// If not 0, a vector of i32 stands for 64-bit integers that fit in so many bits.
  unsigned narrowBits = 0;

  static Lanes affine(mlir::Value base, llvm::ArrayRef<int64_t> steps);

  bool isVector() const { return mlir::isa<mlir::VectorType>(value.getType()); }
  bool isUniform() const { return !isVector() && steps.empty() && !holds; }
  int64_t step(unsigned axis) const { return steps.empty() ? 0 : steps[axis]; }
};

/// Builds vectors whose lanes are the iterations of a tile, in row-major order.
class LaneBuilder : public KernelBuilder {
public:
  LaneBuilder(mlir::Operation *op, llvm::ArrayRef<int64_t> tile) : KernelBuilder(op), tile(tile) {}

  unsigned getRank() const { return tile.size(); }
  Axes getAllAxes() const;
  int64_t count(Axes axes) const;
  mlir::VectorType getVectorType(Axes axes, mlir::Type scalar) const;

  /// What `steps` add in each lane of `axes`.
  llvm::SmallVector<int64_t> getOffsets(llvm::ArrayRef<int64_t> steps, Axes axes) const;
  /// For each lane of `to`, the lane of `from` with the same coordinates.
  llvm::SmallVector<int64_t> project(Axes to, Axes from) const;

  /// A vector over `axes`, which include those of `lanes`, of integers of another width if
  /// `scalar` is one. The lanes are no guess.
  mlir::Value toVector(const Lanes &lanes, Axes axes, mlir::Type scalar);
  mlir::Value castIntegers(mlir::Value value, mlir::Type scalar);
  mlir::Value splat(mlir::Value scalar, Axes axes);
  mlir::Value zeros(mlir::Type type);
  mlir::Value integers(mlir::Type scalar, llvm::ArrayRef<int64_t> values);
  mlir::Value integer(mlir::Type scalar, int64_t value);
  mlir::Value any(mlir::Value bools);
  mlir::Value negate(mlir::Value bools);
  /// Null stands for true.
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);

  /// Gives up the enclosing attempt unless the scalar `condition` holds.
  void expect(mlir::Value condition);

private:
  llvm::SmallVector<int64_t> tile;
};

/// Whether it is `i64` or `index`.
bool isWord(mlir::Type type);

/// Whether `op` may run for an iteration that would have skipped it.
bool isHarmless(mlir::Operation *op);

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_LANES_H
