// Which buffers of a launcher are in device memory, and which of its ops run there.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_PLACEMENT_H
#define PIPEC_LIB_CONVERSION_DEVICE_PLACEMENT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/SetVector.h"

namespace pipec::device {

/// The fields are on the device, and so is each temporary that is large or is filled from there.
/// Buffers that one value may stand for share a place. An op follows the data that it touches.
class Placement {
public:
  explicit Placement(mlir::func::FuncOp launcher);

  bool isOnDevice(mlir::Value buffer) const { return onDevice.contains(leaderOf(buffer)); }

  /// The outermost ops that run on the device, in order. Their results are there too.
  const llvm::SetVector<mlir::Operation *> &getDeviceOps() const { return deviceOps; }

  /// Whether `op`, or one inside it, accesses device memory or uses a scalar that is computed
  /// there.
  bool touchesDevice(mlir::Operation *op) const;

  /// Whether `op` is a parallel loop, each pass of which writes its own element and no other.
  bool isGrid(mlir::Operation *op) const;

private:
  mlir::Value leaderOf(mlir::Value buffer) const { return aliases.getLeaderValue(buffer); }
  void findAliases(mlir::Operation *op);
  bool canMove(mlir::Value buffer) const;
  bool canRunOnDevice(mlir::Operation *op) const;
  void place(mlir::Block &block);

  llvm::EquivalenceClasses<mlir::Value> aliases;
  llvm::DenseSet<mlir::Value> onDevice;
  llvm::SetVector<mlir::Operation *> deviceOps;
};

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_PLACEMENT_H
