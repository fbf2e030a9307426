// Stops producing the fields that nothing reads.
//
//   image_folder(root).shuffle().map(s => s.label)   =>   the source yields `label` alone
//
// A backward walk finds the live fields of each dataset, and prunes the bodies on its way. A
// forward walk then narrows the types. All fields are live that are delivered, or that reach an op
// which is opaque, or lie above `ignore_errors`. Work with effects stays, whether or not its result
// is used.
//
// A parse then loses the fields whose results are unused, and passes over them in the data. One
// above `ignore_errors` keeps all, since a fault in any of them decides what is skipped.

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

BitVector findReadFields(Block &body, unsigned count) {
  eraseDeadOps(body);
  BitVector read;
  for (Value field : getFieldArguments(body).take_front(count))
    read.push_back(!field.use_empty());
  return read;
}

struct EliminateDeadFieldsPass : pipec::impl::EliminateDeadFieldsPassBase<EliminateDeadFieldsPass> {
  void runOnOperation() override {
    pinned = findStagesAboveIgnoreErrors(getOperation());
    FieldSets live;
    markLive(*getOperation().getBody(), live);
    for (StageOpInterface stage : collect<StageOpInterface>(getOperation()))
      narrow(stage, live);
    for (ParseOp parse : collect<ParseOp>(getOperation()))
      narrow(parse);
  }

  void narrow(ParseOp parse) {
    auto schema = parse.getOptions().getAs<ArrayAttr>("schema");
    if (!schema || schema.size() != parse.getNumResults() ||
        llvm::any_of(parse->getUsers(), llvm::IsaPred<KeepOp>))
      return;
    BitVector kept;
    SmallVector<Value> results;
    SmallVector<Attribute> fields;
    for (auto [result, field] : llvm::zip(parse.getResults(), schema)) {
      kept.push_back(!result.use_empty());
      if (kept.back()) {
        results.push_back(result);
        fields.push_back(field);
      }
    }
    if (kept.all() || kept.none())
      return;
    Type record = parse.getSignature().getResult(0);
    report(parse.getLoc(), record, kept);
    OpBuilder builder(parse);
    NamedAttrList options(parse.getOptions());
    options.set("schema", builder.getArrayAttr(fields));
    auto narrowed = ParseOp::create(
        builder, parse.getLoc(), ValueRange(results).getTypes(), parse.getCallee(),
        builder.getFunctionType(parse.getSignature().getInputs(), keepFields(record, kept)),
        options.getDictionary(&getContext()), parse.getValues());
    for (auto [before, after] : llvm::zip(results, narrowed.getResults()))
      before.replaceAllUsesWith(after);
    parse.erase();
  }

  FieldFlow getFlow(StageOpInterface stage) const {
    if (pinned.contains(stage))
      return FieldFlow::Opaque;
    bool lacksBody = stage.getFieldFlow() == FieldFlow::Computed && !stage.getElementBody();
    return lacksBody ? FieldFlow::Forwarded : stage.getFieldFlow();
  }

  void markLive(Block &block, FieldSets &live) {
    for (Operation &op : llvm::reverse(block)) {
      auto stage = dyn_cast<StageOpInterface>(op);
      if (stage && getFlow(stage) != FieldFlow::Opaque) {
        markLiveInputs(stage, live);
        continue;
      }
      for (Value value :
           llvm::concat<Value>(ValueRange(op.getOperands()), ValueRange(op.getResults())))
        if (isa<DatasetType>(value.getType()))
          live[value].set();
      if (Block *nested = stage ? stage.getNestedBody() : nullptr)
        markLive(*nested, live);
    }
  }

  void markLiveInputs(StageOpInterface stage, FieldSets &live) {
    BitVector read = live[stage.getDataset()];
    if (Block *body = stage.getElementBody()) {
      if (getFlow(stage) == FieldFlow::Computed) {
        body->getTerminator()->eraseOperands(read.flip());
        read.clear();
      }
      read |= findReadFields(*body, live[stage->getOperand(0)].size());
    }
    unsigned inputField = 0;
    for (Value input : stage.getInputDatasets()) {
      BitVector &fields = live[input];
      for (unsigned field : llvm::seq(fields.size()))
        if (read[inputField++])
          fields.set(field);
    }
  }

  void narrow(StageOpInterface stage, FieldSets &live) {
    if (getFlow(stage) == FieldFlow::Opaque)
      return;
    BitVector arriving;
    for (Value input : stage.getInputDatasets())
      for (unsigned field : llvm::seq(live[input].size()))
        arriving.push_back(live[input][field]);

    if (Block *body = stage.getElementBody())
      body->eraseArguments([&](BlockArgument argument) {
        return argument.getArgNumber() > 0 && !arriving[argument.getArgNumber() - 1];
      });

    // A stage that only passes fields on carries all that arrive, even for another consumer's sake.
    BitVector &kept = live[stage.getDataset()];
    DatasetType type = stage.getDatasetType();
    if (getFlow(stage) == FieldFlow::Computed || stage.getInputDatasets().empty())
      report(stage.getLoc(), type.getElement(), kept);
    else
      kept = arriving;
    stage.getDataset().setType(
        DatasetType::get(keepFields(type.getElement(), kept), type.getLength()));
  }

  void report(Location loc, Type element, const BitVector &kept) {
    SmallVector<std::string> names;
    for (auto [index, field] : llvm::enumerate(getFields(element)))
      if (!kept[index])
        names.push_back(field.name.empty() ? "its value" : "'" + field.name + "'");
    if (!names.empty())
      Remarks(getArgument())
          .rewrote(loc, "dropped " + llvm::join(names, ", ") + ", which nothing reads");
  }

  SetVector<Operation *> pinned;
};

} // namespace
