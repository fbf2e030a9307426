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
    found = isMemoryEffectFree(op) ? nullptr : op;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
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

  Provenance result{.blocks = stage.isBlocking()};
  auto blame = [](Operation *&cause, Operation *candidate) { cause = cause ? cause : candidate; };
  for (Value input : stage.getInputDatasets()) {
    Provenance upstream = trace(input, known);
    blame(result.valuesVaryAt, upstream.valuesVaryAt);
    blame(result.orderVariesAt, upstream.orderVariesAt);
    result.cost = std::max(result.cost, upstream.cost);
    result.blocks |= upstream.blocks;
  }
  // A stage that groups elements makes other groups when their order changes.
  if (!stage.isOneToOne())
    blame(result.valuesVaryAt, result.orderVariesAt);
  if (!stage.keepsOrder())
    blame(result.orderVariesAt, op);
  if (Block *body = stage.getElementBody()) {
    blame(result.valuesVaryAt, usesKey(*body) ? op : nullptr);
    result.cost = std::max(result.cost, std::optional(getCostClass(*body)));
  }
  return known[dataset] = result;
}

Provenance Provenance::of(Value dataset) {
  DenseMap<Value, Provenance> known;
  return trace(dataset, known);
}
