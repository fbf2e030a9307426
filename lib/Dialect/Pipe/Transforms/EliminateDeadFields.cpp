// Stops producing the fields that nothing reads.
//
//   image_folder(root).shuffle().map(s => s.label)   =>   the source yields `label` alone
//
// A backward walk finds the live fields of each dataset, and prunes the bodies on its way. A
// forward walk then narrows the types. All fields are live that are delivered, or that reach an op
// which is no stage. Work with effects stays, whether or not its result is used.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_ELIMINATEDEADFIELDSPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// A set of fields for each dataset, numbered as they were before the pass.
class FieldSets {
public:
  BitVector &operator[](Value dataset) {
    unsigned count = cast<DatasetType>(dataset.getType()).getNumFields();
    return sets.try_emplace(dataset, count).first->second;
  }

private:
  DenseMap<Value, BitVector> sets;
};

/// Yields only the `live` results, and returns which input fields the body still reads.
BitVector pruneBody(Block &body, const BitVector &live) {
  body.getTerminator()->eraseOperands(BitVector(live).flip());
  eraseDeadOps(body);
  BitVector read;
  for (Value field : getFieldArguments(body))
    read.push_back(!field.use_empty());
  return read;
}

void markLiveInputs(Operation *op, FieldSets &live) {
  auto stage = dyn_cast<StageOpInterface>(op);
  if (!stage) {
    for (Value value :
         llvm::concat<Value>(ValueRange(op->getOperands()), ValueRange(op->getResults())))
      if (isa<DatasetType>(value.getType()))
        live[value].set();
    return;
  }
  BitVector read = live[stage.getDataset()];
  if (Block *body = stage.getElementBody())
    read = pruneBody(*body, read);
  unsigned inputField = 0;
  for (Value input : stage.getInputDatasets()) {
    BitVector &fields = live[input];
    for (unsigned field : llvm::seq(fields.size()))
      if (read[inputField++])
        fields.set(field);
  }
}

struct EliminateDeadFieldsPass : pipec::impl::EliminateDeadFieldsPassBase<EliminateDeadFieldsPass> {
  void runOnOperation() override {
    FieldSets live;
    for (Operation &op : llvm::reverse(*getOperation().getBody()))
      markLiveInputs(&op, live);
    for (auto stage : getOperation().getOps<StageOpInterface>())
      narrow(stage, live);
  }

  void narrow(StageOpInterface stage, FieldSets &live) {
    BitVector arriving;
    for (Value input : stage.getInputDatasets())
      for (unsigned field : llvm::seq(live[input].size()))
        arriving.push_back(live[input][field]);

    Block *body = stage.getElementBody();
    if (body)
      body->eraseArguments([&](BlockArgument argument) {
        return argument.getArgNumber() > 0 && !arriving[argument.getArgNumber() - 1];
      });

    // A stage that only passes fields on carries all that arrive, even for another consumer's sake.
    BitVector &kept = live[stage.getDataset()];
    DatasetType type = stage.getDatasetType();
    if (body || stage.getInputDatasets().empty())
      report(stage, kept);
    else
      kept = arriving;
    stage.getDataset().setType(
        DatasetType::get(keepFields(type.getElement(), kept), type.getLength()));
  }

  void report(StageOpInterface stage, const BitVector &kept) {
    SmallVector<std::string> names;
    for (auto [index, field] : llvm::enumerate(getFields(stage.getDatasetType().getElement())))
      if (!kept[index])
        names.push_back(field.name.empty() ? "its value" : "'" + field.name + "'");
    if (!names.empty())
      Remarks(getArgument())
          .rewrote(stage.getLoc(), "dropped " + llvm::join(names, ", ") + ", which nothing reads");
  }
};

} // namespace
