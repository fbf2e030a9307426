// Chooses where to cut a body so that its tail can run on the GPU.

#include "DeviceTail.h"

#include "Crossing.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace pipec;

/// Less than this is not worth a launch: in a row of a batch, and in a whole element.
static constexpr double kLeastRowBytes = 256, kLeastElementBytes = 16 << 10;
/// Lets a few scalars cross as well, such as the choice of a flip.
static constexpr double kSlack = 1.05;
/// How many rows of a batch are taken to share one upload.
static constexpr double kLikelyRows = 32;

static bool isEmptyTensor(Value value) { return value.getDefiningOp<tensor::EmptyOp>(); }

/// What a loop of the tail needs from the body, with the extents in place of its destination.
static SmallVector<Value> getNeeds(Operation *op) {
  SmallVector<Value> needs;
  for (Value value : getLocalOperands(op))
    if (isEmptyTensor(value))
      llvm::append_range(needs, getLocalOperands(value.getDefiningOp()));
    else
      needs.push_back(value);
  return needs;
}

DeviceTail::DeviceTail(StageOpInterface stage)
    : stage(stage), body(*stage.getElementBody()), isBatch(isa<BatchOp>(stage)),
      bytesBefore(countBytes()) {
  for (Value result : body.getTerminator()->getOperands())
    if (estimateBytes(result.getType()) >= (isBatch ? kLeastRowBytes : kLeastElementBytes))
      growFrom(result);
  // Nothing would tell the tail how many rows there are.
  if (findCrossing().empty())
    tail.clear();
}

bool DeviceTail::canMove(Operation *op) const {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || !isElementwise(generic) || !isEmptyTensor(generic.getOutputs().front()))
    return false;
  auto isPlain = [](Operation *inner) {
    bool stays = isa<PipeDialect>(inner->getDialect()) ||
                 isa<LoopLikeOpInterface, tensor::DimOp>(inner) ||
                 (inner->getNumRegions() == 0 &&
                  llvm::any_of(inner->getResultTypes(), llvm::IsaPred<TensorType>));
    return stays ? WalkResult::interrupt() : WalkResult::advance();
  };
  // A batch compares the shapes of its rows, so it must still see every `?`.
  auto canCross = [&](Value value) {
    auto tensor = dyn_cast<RankedTensorType>(value.getType());
    return getElementTypeOrSelf(value).isIntOrIndexOrFloat() &&
           (!tensor || !isBatch || value.getParentBlock() != &body || tensor.hasStaticShape());
  };
  return !generic.getBody()->walk(isPlain).wasInterrupted() &&
         llvm::all_of(getUsedValues(op), canCross) &&
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           return isa<YieldOp>(user) || tail.contains(body.findAncestorOpInBlock(*user));
         });
}

/// Goes backward through the loops that lead to `result`, and keeps the last cheapest cut.
void DeviceTail::growFrom(Value result) {
  DenseSet<Value> wanted{result};
  double least = countBytes();
  size_t kept = tail.size();
  for (Operation &op : llvm::reverse(body)) {
    if (op.getNumResults() != 1 || !wanted.contains(op.getResult(0)) || !canMove(&op))
      continue;
    tail.insert(&op);
    wanted.insert_range(getNeeds(&op));
    least = std::min(least, countBytes());
    if (countBytes() <= least * kSlack)
      kept = tail.size();
  }
  while (tail.size() > kept)
    tail.pop_back();
}

SetVector<Value> DeviceTail::findCrossing() const {
  SetVector<Value> crossing;
  for (Operation &op : body)
    if (tail.contains(&op))
      crossing.insert_range(getNeeds(&op));
  crossing.insert_range(body.getTerminator()->getOperands());
  crossing.remove_if([&](Value value) { return tail.contains(value.getDefiningOp()); });
  return crossing;
}

double DeviceTail::countBytes() const {
  double bytes = 0;
  for (Value value : findCrossing())
    if (!isa<StringType>(getElementTypeOrSelf(value)))
      bytes += estimateBytes(value.getType());
  // A tensor of the pipeline is uploaded for each launch that reads it, unless it is a constant.
  for (Operation *op : tail)
    for (Value value : getUsedValues(op))
      if (value.getParentBlock() != &body && isa<TensorType>(value.getType()) &&
          !isEmptyTensor(value) && !matchPattern(value, m_Constant()))
        bytes += estimateBytes(value.getType()) / (isBatch ? kLikelyRows : 1);
  return bytes;
}

/// The type that the stage gives a result of its body.
Type DeviceTail::stack(Type field) {
  if (!isBatch)
    return field;
  SmallVector<int64_t> shape{
      cast<ShapedType>(stage.getDatasetType().getFieldTypes().front()).getDimSize(0)};
  if (auto tensor = dyn_cast<RankedTensorType>(field))
    llvm::append_range(shape, tensor.getShape());
  return RankedTensorType::get(shape, getElementTypeOrSelf(field));
}

/// The loop with one more axis in front, along which it reads what was a value of one row.
Value DeviceTail::buildForAllRows(OpBuilder &builder, Operation *op, Value rows,
                                  const IRMapping &stacked) {
  Location loc = op->getLoc();
  auto type = cast<RankedTensorType>(stack(op->getResult(0).getType()));
  Value destination = tensor::EmptyOp::create(builder, loc, type,
                                              ValueRange(rows).take_front(type.isDynamicDim(0)));
  Value row;
  linalg::GenericOp generic =
      buildFromIndices(builder, loc, destination, [&](OpBuilder &inner, ValueRange indices) {
        row = indices.front();
        return buildElementAt(inner, cast<linalg::GenericOp>(op), indices.drop_front());
      });
  SmallVector<OpOperand *> uses;
  generic.getBody()->walk([&](Operation *user) {
    for (OpOperand &use : user->getOpOperands())
      if (use.get().getParentBlock() == &body)
        uses.push_back(&use);
  });
  // Scalars first, since a further index moves the operands of a read.
  SmallVector<tensor::ExtractOp> reads;
  for (OpOperand *use : uses) {
    Value all = stacked.lookup(use->get());
    if (isa<TensorType>(use->get().getType())) {
      reads.push_back(cast<tensor::ExtractOp>(use->getOwner()));
      use->set(all);
      continue;
    }
    OpBuilder before(use->getOwner());
    use->set(convertCrossing(before, tensor::ExtractOp::create(before, loc, all, row),
                             use->get().getType()));
  }
  for (tensor::ExtractOp read : reads)
    read->insertOperands(1, row);
  return generic.getResult(0);
}

MapOp DeviceTail::apply() {
  SetVector<Value> crossing = findCrossing();
  Operation *yield = body.getTerminator();
  DatasetType delivered = stage.getDatasetType();
  SmallVector<Field> declared = getFields(delivered.getElement());
  SmallVector<Type> fields = llvm::map_to_vector(crossing, [&](Value value) {
    auto result = llvm::find(yield->getOperands(), value);
    return result == yield->operand_end() ? stack(getFieldType(value))
                                          : declared[result - yield->operand_begin()].type;
  });

  OpBuilder builder(stage->getContext());
  builder.setInsertionPointAfter(stage);
  stage.getDataset().setType(DatasetType::get(builder.getTupleType(fields), delivered.getLength()));
  auto map = MapOp::create(builder, stage.getLoc(), stage.getDataset(), delivered.getElement());
  stage.getDataset().replaceAllUsesExcept(map, map);

  builder.setInsertionPointToEnd(map.getBody());
  IRMapping mapping;
  for (auto [value, field] : llvm::zip(crossing, getFieldArguments(*map.getBody())))
    mapping.map(value, isBatch ? field : convertCrossing(builder, field, value.getType()));
  Value rows = isBatch
                   ? tensor::DimOp::create(builder, map.getLoc(), mapping.lookup(crossing[0]), 0)
                   : Value();
  for (Operation &op : body) {
    if (!tail.contains(&op))
      continue;
    if (isBatch) {
      mapping.map(op.getResult(0), buildForAllRows(builder, &op, rows, mapping));
      continue;
    }
    builder.clone(*op.getOperands().back().getDefiningOp(), mapping);
    builder.clone(op, mapping);
  }
  builder.clone(*yield, mapping);

  builder.setInsertionPoint(yield);
  yield->setOperands(llvm::map_to_vector(crossing, [&](Value value) {
    return value.getType().isIndex() ? convertCrossing(builder, value, builder.getI64Type())
                                     : value;
  }));
  eraseDeadOps(body);
  return map;
}
