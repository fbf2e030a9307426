// Counts the branches and loops that each tensor has passed through, and copies it after many.

#include "AliasChains.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

/// A copy then costs little beside the work of the chain.
constexpr int kLongestChain = 12;

static void copyForItsUsers(Value tensor) {
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  auto copy = bufferization::AllocTensorOp::create(
      builder, tensor.getLoc(), cast<RankedTensorType>(tensor.getType()), ValueRange(), tensor);
  tensor.replaceAllUsesExcept(copy, copy);
}

void pipec::cutAliasChains(Operation *function) {
  DenseMap<Value, int> lengths;
  SmallVector<Value> ends;
  function->walk([&](Operation *op) {
    auto isTensor = [](Value value) { return isa<RankedTensorType>(value.getType()); };
    // What a loop nest computes is in new memory.
    if (isa<linalg::LinalgOp>(op) || llvm::none_of(op->getResults(), isTensor))
      return;
    int length = 0;
    for (Value used : getUsedValues(op))
      length = std::max(length, lengths.lookup(used));
    length += isa<RegionBranchOpInterface>(op);
    // Branches within a branch stand side by side, so only the outermost is cut.
    bool isCut =
        length >= kLongestChain && !llvm::is_contained(op->getUsers(), &op->getBlock()->back());
    for (Value result : llvm::make_filter_range(op->getResults(), isTensor)) {
      if (isCut)
        ends.push_back(result);
      else
        lengths[result] = length;
    }
  });
  llvm::for_each(ends, copyForItsUsers);
}
