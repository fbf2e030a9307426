// Spells each stage with its arguments, its elements and its work.

#include "Stages.h"

#include "Decisions.h"
#include "Holdings.h"
#include "Resuming.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Printable.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace pipec;

namespace {

/// The costly steps of a body, in order.
std::string describeWork(Block &body) {
  llvm::MapVector<std::string, int, std::map<std::string, unsigned>> counts;
  body.walk([&](CostOpInterface op) {
    auto callee = op->getAttrOfType<StringAttr>("callee");
    auto image = dyn_cast<WindowOpInterface>(op.getOperation());
    ++counts[printable(callee ? callee.getValue() : op->getName().stripDialect()) +
             (image && !image.isWholeImage() ? " (window)" : "")];
  });
  SmallVector<std::string> steps;
  for (const auto &[step, count] : counts)
    steps.push_back(count == 1 ? step : step + " x" + std::to_string(count));
  if (usesKey(body))
    steps.push_back("draws");
  return steps.empty() ? "kernel" : "kernel: " + llvm::join(steps, ", ");
}

class StageList {
public:
  StageList(PipelineOp pipeline, const ParameterTexts &given)
      : sizes(pipeline, given), pipeline(pipeline) {
    addBlock(*pipeline.getBody(), 0);
  }

  const KnownSizes sizes;
  std::vector<ExplainedStage> stages;
  SmallVector<StageOpInterface> ops;

private:
  void addBlock(Block &block, int depth) {
    for (auto op : block.getOps<StageOpInterface>()) {
      DatasetType type = op.getDatasetType();
      ExplainedStage stage{.name = op->getName().stripDialect().str(),
                           .arguments = spellArguments(op),
                           .place = toSourcePlace(op.getLoc()),
                           .depth = depth,
                           .elementType = printable(spell(type.getElement())),
                           .length = type.getLength(),
                           .bytes = sizes.getBytes(op.getDataset())};
      for (Value input : op.getInputDatasets())
        stage.inputs.push_back(places.at(input));
      places[op.getDataset()] = stages.size();
      stages.push_back(std::move(stage));
      ops.push_back(op);
      if (Block *nested = op.getNestedBody())
        addBlock(*nested, depth + 1);
    }
  }

  std::string spellArguments(StageOpInterface stage) {
    if (auto source = dyn_cast<ExternSourceOp>(stage.getOperation()))
      return printable(source.getCallee());
    OperandRange arguments = stage->getOperands()
                                 .drop_front(stage.getInputDatasets().size())
                                 .take_front(stage.getArgumentNames().size());
    return llvm::join(llvm::map_to_vector(arguments, [&](Value one) { return spellArgument(one); }),
                      ", ");
  }

  std::string spellArgument(Value value) {
    if (std::optional<int64_t> integer = sizes.getInteger(value))
      return std::to_string(*integer);
    if (auto own = dyn_cast<BlockArgument>(value); own && own.getOwner() == pipeline.getBody())
      return cast<ParameterAttr>(pipeline.getParameters()[own.getArgNumber()]).getName().str();
    if (auto text = value.getDefiningOp<StringOp>())
      return '"' + printable(text.getValue()) + '"';
    std::string number;
    if (FloatAttr real; matchPattern(value, m_Constant(&real)))
      llvm::raw_string_ostream(number) << llvm::format("%g", real.getValueAsDouble());
    return number.empty() ? "..." : number;
  }

  PipelineOp pipeline;
  DenseMap<Value, size_t> places;
};

} // namespace

void pipec::explainAsWritten(PipelineOp pipeline, const ParameterTexts &given,
                             Explanation &explanation) {
  explanation.written = StageList(pipeline, given).stages;
}

void pipec::explainAsRun(PipelineOp pipeline, const ParameterTexts &given,
                         Explanation &explanation) {
  StageList list(pipeline, given);
  Resuming resuming(pipeline, list.sizes);
  for (auto [stage, op] : llvm::zip(list.stages, list.ops)) {
    stage.isParallel = op->hasAttr("parallel");
    stage.isOnDevice = isa<ToDeviceOp>(op) ||
                       (!stage.inputs.empty() && list.stages[stage.inputs.front()].isOnDevice);
    if (Block *body = op.getElementBody())
      stage.work = describeWork(*body);
    stage.holding = findHolding(op, list.sizes);
    stage.resume = resuming.describeStage(op);
  }
  explanation.run = std::move(list.stages);
  explanation.resumeCost = resuming.describeCost();
  explanation.resumeChanges = resuming.describeChanges();
}

void pipec::warnOfParameters(ModuleOp module, const ParameterTexts &given) {
  Location nowhere = UnknownLoc::get(module.getContext());
  for (const auto &[name, text] : given) {
    bool isKnown = false, isWrong = false;
    for (auto pipeline : module.getOps<PipelineOp>()) {
      for (auto parameter : pipeline.getParameters().getAsRange<ParameterAttr>()) {
        if (parameter.getName().getValue() != name)
          continue;
        isKnown = true;
        isWrong |= parameter.getValueType().isInteger() && !parseIntegerParameter(parameter, text);
      }
    }
    if (!isKnown)
      emitWarning(nowhere) << "there is no parameter '" << name << "'";
    else if (isWrong)
      emitWarning(nowhere) << "'" << text << "' is no value for the parameter '" << name
                           << "', so sizes that depend on it are left out";
  }
}
