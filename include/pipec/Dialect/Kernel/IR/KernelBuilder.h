// Shorthand for building the body of a kernel.

#ifndef PIPEC_DIALECT_KERNEL_IR_KERNELBUILDER_H
#define PIPEC_DIALECT_KERNEL_IR_KERNELBUILDER_H

#include "pipec/Dialect/Kernel/IR/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace pipec::kernel {

/// Builds ops at one location, inside a function whose first argument is the call.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, at its location.
  explicit KernelBuilder(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}
  KernelBuilder(mlir::Location loc, const mlir::OpBuilder &at) : ImplicitLocOpBuilder(loc, at) {}

  mlir::Value call();
  mlir::Value i64(int64_t value);
  mlir::Value index(int64_t value);
  mlir::Value toI64(mlir::Value index);
  mlir::Value toIndex(mlir::Value i64);

  mlir::Value add(mlir::Value lhs, mlir::Value rhs);
  mlir::Value multiply(mlir::Value lhs, mlir::Value rhs);
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, mlir::Value lhs, mlir::Value rhs);

  /// The memory at `address`, shaped as `type`.
  mlir::Value view(mlir::Value address, mlir::ShapedType type, mlir::ValueRange dynamicSizes = {});

  /// The same for a tensor of an input or an output, whose numbers a launcher finds on the GPU.
  mlir::Value viewField(mlir::Value address, mlir::ShapedType type, mlir::ValueRange dynamicSizes);

  /// Stack memory that lasts as long as the function runs.
  mlir::Value stack(mlir::MemRefType type);

  /// Calls a service, and fails the row if it fails.
  mlir::Value serve(Service service, mlir::ValueRange values);

  /// Fails the row unless `condition` holds.
  void require(mlir::Value condition, const llvm::Twine &message, mlir::ValueRange details);

private:
  mlir::Block &entryBlock();
};

/// The bytes that a value of a scalar type takes in memory.
int64_t getStorageBytes(mlir::Type scalar);

} // namespace pipec::kernel

#endif // PIPEC_DIALECT_KERNEL_IR_KERNELBUILDER_H
