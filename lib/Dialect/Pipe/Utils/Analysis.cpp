// Facts about bodies and datasets, derived from the interfaces of their ops.

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace pipec;

Operation *pipec::findEffect(Block &body) {
  Operation *found = nullptr;
  body.walk([&](Operation *op) {
    // The walk has been inside an op whose effects are those of its regions.
    bool isHarmless = isa<KeepOp>(op) || op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
                      (isa<DestinationStyleOpInterface>(op) && op->getNumResults() > 0) ||
                      isMemoryEffectFree(op);
    found = isHarmless ? nullptr : op;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

bool pipec::canFail(Operation *op) {
  return isa_and_present<PipeDialect>(op->getDialect()) && !isSpeculatable(op) &&
         !isa<StageOpInterface, KeepOp>(op);
}

bool pipec::hasPinnedFailures(Operation *op) {
  return op->walk([](KeepOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

SmallVector<Operation *> pipec::getFeeders(Operation *stage) {
  auto interface = dyn_cast<StageOpInterface>(stage);
  if (!interface)
    return {};
  SmallVector<Value> datasets = interface.getInputDatasets();
  if (Block *nested = interface.getNestedBody())
    datasets.push_back(getNestedOutput(*nested));
  return llvm::map_to_vector(datasets, [](Value dataset) { return dataset.getDefiningOp(); });
}

Operation *pipec::findEndlessRepeat(Operation *stage) {
  if (isa<TakeOp, TakeWhileOp>(stage) || cast<StageOpInterface>(stage).getDatasetType().getLength())
    return nullptr;
  if (auto repeat = dyn_cast<RepeatOp>(stage); repeat && !repeat.getCount())
    return repeat;
  Operation *found = nullptr;
  for (Operation *feeder : getFeeders(stage)) {
    Operation *repeat = findEndlessRepeat(feeder);
    if (!repeat && isa<ZipOp, MixOp>(stage))
      return nullptr;
    found = found ? found : repeat;
  }
  return found;
}

SetVector<Operation *> pipec::findStagesAboveIgnoreErrors(PipelineOp pipeline) {
  SetVector<Operation *> stages;
  pipeline.walk([&](IgnoreErrorsOp op) { stages.insert(op.getInput().getDefiningOp()); });
  for (size_t next = 0; next < stages.size(); ++next)
    stages.insert_range(getFeeders(stages[next]));
  return stages;
}

bool pipec::waits(StageOpInterface stage) {
  auto check = [](Operation *op) {
    auto inner = dyn_cast<StageOpInterface>(op);
    auto costed = dyn_cast<CostOpInterface>(op);
    bool blocks =
        inner ? inner.isBlocking() : costed && costed.getCostClass() == CostClass::Blocking;
    return blocks ? WalkResult::interrupt() : WalkResult::advance();
  };
  return stage->walk(check).wasInterrupted();
}

bool pipec::asksIfPadding(Operation *stage) {
  return stage->walk([](IsPaddingOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

SetVector<Value> pipec::getUsedValues(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

CostClass pipec::getCostClass(Operation *op) {
  if (auto costed = dyn_cast<CostOpInterface>(op))
    return costed.getCostClass();
  if (isa<LoopLikeOpInterface>(op))
    return CostClass::Heavy;
  bool makesTensor = llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
  CostClass cost = makesTensor ? CostClass::Tensor : CostClass::Scalar;
  for (Region &region : op->getRegions())
    for (Block &block : region)
      cost = std::max(cost, getCostClass(block));
  return cost;
}

CostClass pipec::getCostClass(Block &body) {
  CostClass cost = CostClass::Scalar;
  for (Operation &op : body)
    cost = std::max(cost, getCostClass(&op));
  return cost;
}

double pipec::estimateBytes(Type type) {
  // The side and the file size of an ordinary photograph.
  constexpr double kUnknownExtent = 512;
  constexpr double kUnknownString = 100'000;

  Type scalar = getElementTypeOrSelf(type);
  double bytes = scalar.isIntOrIndexOrFloat() ? getByteWidth(scalar) : kUnknownString;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (int64_t extent : tensor.getShape())
      bytes *= ShapedType::isDynamic(extent) ? kUnknownExtent : extent;
  return bytes;
}

static Provenance trace(Value dataset, DenseMap<Value, Provenance> &known) {
  if (auto found = known.find(dataset); found != known.end())
    return found->second;

  Operation *op = dataset.getDefiningOp();
  auto stage = dyn_cast<StageOpInterface>(op);
  if (!stage)
    return {op, op, CostClass::Heavy, /*blocks=*/true};

  Provenance result{.blocks = waits(stage)};
  auto blame = [](Operation *&cause, Operation *candidate) { cause = cause ? cause : candidate; };
  SmallVector<Value> inputs = stage.getInputDatasets();
  // A nested dataset is another in each epoch if the element that it is made of is.
  if (auto outer = op->getParentOfType<StageOpInterface>(); outer && inputs.empty()) {
    blame(result.valuesVaryAt, trace(outer->getOperand(0), known).valuesVaryAt);
    blame(result.valuesVaryAt, usesKey(*outer.getNestedBody()) ? outer : nullptr);
  }
  if (Block *nested = stage.getNestedBody())
    inputs.push_back(getNestedOutput(*nested));
  for (Value input : inputs) {
    Provenance upstream = trace(input, known);
    blame(result.valuesVaryAt, upstream.valuesVaryAt);
    blame(result.orderVariesAt, upstream.orderVariesAt);
    result.cost = std::max(result.cost, upstream.cost);
    result.blocks |= upstream.blocks;
  }
  if (Block *body = stage.getElementBody()) {
    // A body that computes no fields decides which elements pass, or where they go.
    bool computes = stage.getFieldFlow() == FieldFlow::Computed;
    blame(computes ? result.valuesVaryAt : result.orderVariesAt, usesKey(*body) ? op : nullptr);
    result.cost = std::max(result.cost, std::optional(getCostClass(*body)));
  }
  // A stage that groups or counts elements gives other values when their order changes.
  if (!stage.keepsIdentity())
    blame(result.valuesVaryAt, result.orderVariesAt);
  if (!stage.keepsOrder())
    blame(result.orderVariesAt, op);
  return known[dataset] = result;
}

Provenance Provenance::of(Value dataset) {
  DenseMap<Value, Provenance> known;
  return trace(dataset, known);
}
