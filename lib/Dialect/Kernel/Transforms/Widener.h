// Copies the body of a parallel loop so that it does many iterations at once.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_WIDENER_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_WIDENER_H

#include "Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec::kernel {

/// Each lane does exactly the operations of its iteration, so no result changes.
class Widener {
public:
  Widener(KernelBuilder &b, int64_t count) : b(b), count(count) {}

  /// Says what a value from outside the body, such as an induction variable, is in each lane.
  void define(mlir::Value scalar, Lanes lanes) { known[scalar] = std::move(lanes); }

  /// Returns the op that has no form for vectors, or null. After one, what was built is useless.
  mlir::Operation *widen(mlir::Block &body);

private:
  Lanes lookup(mlir::Value scalar) const { return known.lookup_or(scalar, Lanes{scalar}); }
  mlir::Value getVector(mlir::Value scalar) { return lookup(scalar).toVector(b, count); }
  llvm::SmallVector<Lanes> lookupAll(mlir::ValueRange scalars) const;

  bool widen(mlir::Operation *op);
  bool copyIfUniform(mlir::Operation *op);
  std::optional<Lanes> keepAffine(mlir::Operation *op);
  mlir::Value compareIndices(mlir::arith::CmpIPredicate predicate, const Lanes &lhs,
                             const Lanes &rhs);
  bool widenElementwise(mlir::Operation *op);
  bool widenLoad(mlir::memref::LoadOp load);
  bool widenStore(mlir::memref::StoreOp store);
  bool widenIf(mlir::scf::IfOp branch);
  bool widenBranch(mlir::Block &branch, llvm::SmallVectorImpl<mlir::Value> &results);
  bool widenUnderMask(mlir::Block &branch, mlir::Value condition,
                      llvm::SmallVectorImpl<mlir::Value> &results);
  llvm::SmallVector<mlir::Type> getVectorTypes(mlir::TypeRange scalars) const;

  KernelBuilder &b;
  int64_t count;
  llvm::DenseMap<mlir::Value, Lanes> known;
  mlir::Value mask; ///< The lanes that take the current branch. Null for all of them.
  mlir::Operation *obstacle = nullptr;
};

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_WIDENER_H
