// Copies the body of a parallel loop so that it does many iterations at once.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_WIDENER_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_WIDENER_H

#include "Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec::kernel {

/// Each lane does exactly the operations of its iteration, so no result changes. What it builds
/// must be inside an attempt, which a failed check or a wrong expectation gives up.
class Widener {
public:
  Widener(LaneBuilder &b, mlir::Block &body);

  /// Says what a value from outside the body, such as an induction variable, is in each lane.
  void define(mlir::Value scalar, Lanes lanes) { known[scalar] = std::move(lanes); }

  /// Returns the op that has no form for vectors, or null. After one, what was built is useless.
  mlir::Operation *widenBody(mlir::Block &body);

private:
  using Values = llvm::SmallVector<mlir::Value>;

  Lanes lookup(mlir::Value scalar) const { return known.lookup_or(scalar, Lanes{scalar}); }
  llvm::SmallVector<Lanes> lookupAll(mlir::ValueRange scalars) const;
  /// Where `lookup` gives a guess, these compute the true lanes anew, at the insertion point.
  llvm::SmallVector<Lanes> getExact(mlir::ValueRange scalars);
  Lanes getExact(mlir::Value scalar, llvm::DenseMap<mlir::Value, Lanes> &computed);
  mlir::Value getVector(mlir::Value scalar, Axes axes);
  Values getVectors(mlir::ValueRange scalars, Axes axes);
  void defineVectors(mlir::ValueRange scalars, mlir::ValueRange vectors, Axes axes);

  mlir::Operation *widen(mlir::Block &block);
  bool widen(mlir::Operation *op);
  bool copyIfUniform(mlir::Operation *op);
  llvm::SmallVector<Lanes> buildElementwise(mlir::Operation *op, llvm::ArrayRef<Lanes> operands);
  bool widenElementwise(mlir::Operation *op);
  bool widenLoad(mlir::memref::LoadOp load);
  bool widenStore(mlir::memref::StoreOp store);

  // NarrowLanes.cpp
  void findIndices(mlir::Block &body);
  std::optional<Lanes> keepNarrow(mlir::Operation *op, llvm::ArrayRef<Lanes> operands, Axes axes);
  std::optional<Lanes> startNarrow(mlir::Operation *op, llvm::ArrayRef<Lanes> operands, Axes axes);

  // WidenControl.cpp
  Axes getAxesInside(mlir::Operation *op) const;
  /// The active lanes for which a vector of bools holds.
  Lanes restrictMask(const Lanes &condition);
  void expectInNoLane(const Lanes &condition);
  mlir::Value findSwitch(mlir::Operation *op) const;
  bool widenRest(mlir::Operation *first, int switchesLeft);
  bool widenAssert(AssertOp check);
  bool widenIf(mlir::scf::IfOp branch);
  bool widenFor(mlir::scf::ForOp loop);
  bool widenWhile(mlir::scf::WhileOp loop);
  bool widenBlock(mlir::Block &block, Axes axes, Values &results);
  bool widenUnderMask(mlir::Block &branch, const Lanes &condition, Axes axes, Values &results);
  Values selectAll(mlir::Value condition, mlir::ValueRange yes, mlir::ValueRange no);

  LaneBuilder &b;
  llvm::DenseMap<mlir::Value, Lanes> known;
  llvm::DenseSet<mlir::Value> indices; ///< The integers that the places of loads are made of.
  Lanes mask; ///< The lanes that are active in a branch or a loop. Its value is null for all.
  mlir::Operation *obstacle = nullptr;
  bool isInInnerLoop = false;
};

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_WIDENER_H
