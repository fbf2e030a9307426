// Puts a pipeline in the form that later passes rely on.
//
// A nested block gets its own copy of each dataset that it uses from outside, since it opens that
// dataset anew for each element. In every block the stages go last, so that a stage can move
// without passing the values that it uses.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Fingerprint.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

bool isDataset(Value value) { return isa<DatasetType>(value.getType()); }

Value copyInto(Block &block, Value dataset, IRMapping &copies) {
  if (dataset.getParentBlock() == &block)
    return dataset;
  if (!copies.contains(dataset)) {
    Operation *stage = dataset.getDefiningOp();
    for (Value input : llvm::make_filter_range(stage->getOperands(), isDataset))
      copyInto(block, input, copies);
    // The inputs' copies are the last ops that were put in front.
    Block::iterator place = block.begin();
    for (Value input : llvm::make_filter_range(stage->getOperands(), isDataset))
      if (Operation *copy = copies.lookup(input).getDefiningOp(); !copy->isBeforeInBlock(&*place))
        place = std::next(copy->getIterator());
    OpBuilder(&block, place).clone(*stage, copies);
  }
  return copies.lookup(dataset);
}

void normalize(Block &block) {
  IRMapping copies;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
    for (OpOperand &operand : op->getOpOperands())
      if (isDataset(operand.get()))
        operand.set(copyInto(block, operand.get(), copies));

  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block.without_terminator())))
    if (llvm::any_of(op->getResults(), isDataset))
      op->moveBefore(block.getTerminator());
  for (auto stage : block.getOps<StageOpInterface>())
    if (Block *nested = stage.getNestedBody())
      normalize(*nested);
}

/// Erases the stages that nothing uses, so that no pass reports on them.
void prune(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    auto stage = dyn_cast<StageOpInterface>(op);
    if (stage && stage->use_empty())
      stage.erase();
    else if (Block *nested = stage ? stage.getNestedBody() : nullptr)
      prune(*nested);
  }
}

struct NormalizePass : pipec::impl::NormalizePassBase<NormalizePass> {
  void runOnOperation() override {
    PipelineOp pipeline = getOperation();
    normalize(*pipeline.getBody());
    prune(*pipeline.getBody());
    pipeline.setFingerprint(Fingerprint(pipeline.getOutput()).hash);
  }
};

} // namespace
