// Edits of stages and bodies that several passes make.

#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace pipec;

Operation *pipec::unshareProducer(OpOperand &use) {
  Operation *producer = use.get().getDefiningOp();
  if (producer->hasOneUse())
    return producer;
  Operation *copy = OpBuilder(producer).clone(*producer);
  use.set(copy->getResult(0));
  return copy;
}

void pipec::absorbInputMap(StageOpInterface stage) {
  OpOperand &input = stage->getOpOperand(0);
  auto map = cast<MapOp>(unshareProducer(input));
  Block *first = map.getBody();
  if (Block *second = stage.getElementBody()) {
    Operation *yield = first->getTerminator();
    SmallVector<Value> arguments{first->getArgument(0)};
    llvm::append_range(arguments, yield->getOperands());
    yield->erase();
    IRRewriter(map.getContext()).mergeBlocks(second, first, arguments);
  }
  stage->getRegion(0).takeBody(map.getRegion());
  input.set(map.getInput());
  map.erase();
}

void pipec::insertBelow(Operation *step, StageOpInterface stage) {
  DatasetType result = stage.getDatasetType();
  Type element = cast<DatasetType>(step->getOperand(0).getType()).getElement();
  step->moveAfter(stage);
  step->getResult(0).setType(result);
  stage.getDataset().replaceAllUsesWith(step->getResult(0));
  stage.getDataset().setType(DatasetType::get(element, result.getLength()));
  step->setOperand(0, stage.getDataset());
}

void pipec::moveBelow(Operation *step, StageOpInterface stage) {
  stage->setOperand(0, step->getOperand(0));
  insertBelow(step, stage);
}

void pipec::eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

bool pipec::isElementwise(linalg::GenericOp generic) {
  if (generic.getNumDpsInits() != 1 || !generic.isAllParallelLoops())
    return false;
  OpOperand *init = generic.getDpsInitOperand(0);
  if (!generic.getMatchingIndexingMap(init).isIdentity() ||
      generic.payloadUsesValueFromOperand(init))
    return false;
  return llvm::all_of(generic.getIndexingMapsArray(), [](AffineMap map) {
    return llvm::all_of(map.getResults(), llvm::IsaPred<AffineDimExpr, AffineConstantExpr>);
  });
}

static Value readInput(OpBuilder &builder, linalg::GenericOp generic, OpOperand *input,
                       ValueRange indices) {
  if (generic.isScalar(input))
    return input->get();
  auto toIndex = [&](AffineExpr expr) -> Value {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      return indices[loop.getPosition()];
    return arith::ConstantIndexOp::create(builder, generic.getLoc(),
                                          cast<AffineConstantExpr>(expr).getValue());
  };
  return tensor::ExtractOp::create(
      builder, generic.getLoc(), input->get(),
      llvm::map_to_vector(generic.getMatchingIndexingMap(input).getResults(), toIndex));
}

Value pipec::buildElementAt(OpBuilder &builder, linalg::GenericOp generic, ValueRange indices) {
  IRMapping mapping;
  for (OpOperand *input : generic.getDpsInputOperands())
    if (generic.payloadUsesValueFromOperand(input))
      mapping.map(generic.getMatchingBlockArgument(input),
                  readInput(builder, generic, input, indices));

  Block *body = generic.getBody();
  for (Operation &op : body->without_terminator())
    builder.clone(op, mapping);
  body->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::GenericOp>() != generic)
      return;
    Value copy = mapping.lookup(index.getResult());
    copy.replaceAllUsesWith(indices[index.getDim()]);
    copy.getDefiningOp()->erase();
    mapping.map(index.getResult(), indices[index.getDim()]);
  });
  return mapping.lookupOrDefault(body->getTerminator()->getOperand(0));
}

linalg::GenericOp pipec::buildFromIndices(OpBuilder &builder, Location loc, Value destination,
                                          ElementBuilder buildElement) {
  auto type = cast<RankedTensorType>(destination.getType());
  SmallVector<utils::IteratorType> loops(type.getRank(), utils::IteratorType::parallel);
  auto buildBody = [&](OpBuilder &inner, Location, ValueRange) {
    SmallVector<Value> indices;
    for (int64_t axis : llvm::seq(type.getRank()))
      indices.push_back(linalg::IndexOp::create(inner, loc, axis));
    linalg::YieldOp::create(inner, loc, buildElement(inner, indices));
  };
  return linalg::GenericOp::create(builder, loc, type, ValueRange(), destination,
                                   builder.getMultiDimIdentityMap(type.getRank()), loops,
                                   buildBody);
}
