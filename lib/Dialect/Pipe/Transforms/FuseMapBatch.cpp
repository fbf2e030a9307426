// Computes the maps around a batch in the kernel that assembles it.
//
//   map(f).batch(n).map(g)   =>   map(f).map(g on one row).batch(n)   =>   batch(n) { g(f(x)) }
//
// The kernel takes many rows in a call, and writes each result into its slot. If it is all scalar
// work, code generation vectorises it across the rows. Otherwise a head such as a decoder runs for
// one element after another, and the vectorised tail follows while the pixels are still in cache.
//
// Legal for a map without effects. A map after the batch must also treat each row by itself, and
// draw nothing, since its key is the batch's. It pays by saving a copy and a pass through a queue.

#include "RowFunction.h"

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"
#include "pipec/Dialect/Pipe/Utils/RowLanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace pipec {
#define GEN_PASS_DEF_FUSEMAPBATCHPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// Why `map` cannot work on rows before `batch` stacks them, short of its body's arithmetic.
std::string findObstacleAfter(BatchOp batch, MapOp map) {
  if (Operation *effect = findEffect(*map.getBody()))
    return describe(effect) + " has effects";
  if (hasPinnedFailures(map))
    return "its failures are counted";
  if (usesKey(*map.getBody()))
    return "it draws once for the whole batch";
  if (batch.getElementBody())
    return "the batch has its kernel already";
  if (llvm::any_of(map->getUsers(), llvm::IsaPred<CacheOp>))
    return "its results are cached";
  // Rows of unequal shapes must fail, even if the map would have made them equal.
  for (Type row : batch.getInput().getType().getFieldTypes())
    if (auto tensor = dyn_cast<RankedTensorType>(row); tensor && !tensor.hasStaticShape())
      return "the rows have '?' extents, which the batch must compare first";
  return {};
}

std::string describeKernel(Block &body) {
  SmallVector<StringRef> head;
  body.walk([&](CostOpInterface op) {
    StringRef name = op->getName().stripDialect();
    if (op.getCostClass() >= CostClass::Heavy && !llvm::is_contained(head, name))
      head.push_back(name);
  });
  if (!head.empty())
    return "the head (" + llvm::join(head, ", ") +
           ") runs for each element, and the tail writes into its slot";
  return "one call computes many rows, each in its slot";
}

struct FuseMapBatchPass : pipec::impl::FuseMapBatchPassBase<FuseMapBatchPass> {
  void runOnOperation() override {
    for (MapOp map : collect<MapOp>(getOperation()))
      if (auto batch = map.getInput().getDefiningOp<BatchOp>())
        moveAbove(batch, map);
    for (BatchOp batch : collect<BatchOp>(getOperation()))
      absorbMaps(batch);
  }

  void moveAbove(BatchOp batch, MapOp map) {
    auto refuse = [&](const Twine &why) {
      remarks().refused(map.getLoc(), "not fused with the " + describe(batch) + ": " + why);
    };
    if (std::string why = findObstacleAfter(batch, map); !why.empty())
      return refuse(why);
    LocationAttr obstacle;
    MapOp rowMap = buildRowFunction(map, batch.getInput(), obstacle);
    if (!rowMap) {
      FileLineColLoc place = getSourcePlace(obstacle);
      return refuse((place ? "line " + std::to_string(place.getLine()) : "it") +
                    " does not treat each row by itself");
    }

    remarks().rewrote(map.getLoc(),
                      "treats each row by itself, so it moved above the " + describe(batch));
    OpBuilder builder(map);
    auto moved = BatchOp::create(builder, batch.getLoc(), map.getType(), rowMap, batch.getSize(),
                                 batch.getDropRemainder(), batch.getParallel());
    map.replaceAllUsesWith(moved.getResult());
    map.erase();
    if (batch.use_empty())
      batch.erase();
  }

  void absorbMaps(BatchOp batch) {
    while (auto map = batch.getInput().getDefiningOp<MapOp>()) {
      if (Operation *effect = findEffect(*map.getBody()))
        return remarks().refused(map.getLoc(), "not fused with the " + describe(batch) + ": " +
                                                   describe(effect) + " has effects");
      remarks().rewrote(map.getLoc(), "fused with the " + describe(batch) + ": " +
                                          describeKernel(*map.getBody()));
      absorbInputMap(batch);
    }
    if (batch.getElementBody())
      reportLanes(batch);
    else
      reportMapOutOfReach(batch);
  }

  void reportLanes(BatchOp batch) {
    Block &body = *batch.getElementBody();
    if (std::string why = findObstacleToLanes(body, body.getTerminator()->getOperands());
        !why.empty())
      remarks().refused(batch.getLoc(), "the rows do not become the lanes of vectors: " + why);
    else
      remarks().rewrote(batch.getLoc(), "the rows become the lanes of vectors");
  }

  void reportMapOutOfReach(BatchOp batch) {
    Operation *between = batch.getInput().getDefiningOp();
    auto stage = dyn_cast<StageOpInterface>(between);
    while (stage && stage.keepsIdentity() && stage.getFieldFlow() == FieldFlow::Forwarded &&
           !stage.getInputDatasets().empty())
      stage = stage->getOperand(0).getDefiningOp<StageOpInterface>();
    if (isa_and_present<MapOp>(stage.getOperation()))
      remarks().refused(stage.getLoc(), "not fused with the " + describe(batch) + ": the " +
                                            describe(between) + " stands between them");
  }

  Remarks remarks() const { return Remarks(getArgument()); }
};

} // namespace
