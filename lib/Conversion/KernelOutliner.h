// Turns bodies into functions with the kernel ABI.

#ifndef PIPEC_LIB_CONVERSION_KERNELOUTLINER_H
#define PIPEC_LIB_CONVERSION_KERNELOUTLINER_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "llvm/ADT/SetVector.h"

namespace pipec {

/// What the plan says of a kernel.
struct KernelSummary {
  int64_t index = 0;
  llvm::SmallVector<unsigned> reads;
  bool draws = false;
  bool asksIfPadding = false;
  CostClass cost = CostClass::Scalar;
  llvm::SmallVector<mlir::Type> results;
};

/// The parameters of a pipeline, then the values that set-up kernels compute: the pipeline's, and
/// that of each nested block.
class ValueTable {
public:
  explicit ValueTable(PipelineOp pipeline);

  /// The place of a value of one of those blocks, which is added if it is new.
  int64_t indexOf(mlir::Value value);

  /// Those that the set-up kernel of `block` must compute.
  llvm::SmallVector<mlir::Value> getComputed(mlir::Block &block) const;

  size_t size() const { return values.size(); }

private:
  llvm::SetVector<mlir::Value> values;
  unsigned parameters;
};

class KernelOutliner {
public:
  KernelOutliner(mlir::ModuleOp module, bool chunked) : module(module), chunked(chunked) {}

  /// A kernel that computes `results`, of the types `fields`, for each element that `body` sees.
  KernelSummary outlineBody(mlir::Block &body, mlir::ValueRange results, mlir::TypeRange fields,
                            ValueTable &values);

  /// The place in the table of a kernel like that, whose loops are to run on the GPU.
  int64_t outlineLauncher(mlir::Block &body, mlir::ValueRange results, mlir::TypeRange fields,
                          ValueTable &values);

  /// The kernel that computes `results`, which are values of a pipeline's or a nested block.
  KernelSummary outlineSetup(mlir::Block &block, mlir::ValueRange results, ValueTable &values);

  /// The symbols of all kernels so far.
  mlir::ArrayAttr getTable() const { return mlir::ArrayAttr::get(module->getContext(), symbols); }

private:
  struct Work;
  static Work describeBody(mlir::Block &body, mlir::ValueRange results, ValueTable &values);
  KernelSummary outline(const Work &work, mlir::TypeRange fields);

  mlir::ModuleOp module;
  bool chunked;
  llvm::SmallVector<mlir::Attribute> symbols;
};

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_KERNELOUTLINER_H
