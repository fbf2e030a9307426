// Moves filters toward the source, and joins those that meet.
//
//   map(s => {image: decode_image(s.data), label: s.label}).filter(s => s.label > 0)
//   =>  filter(s => s.label > 0).map(...)
//   filter(p).filter(q)   =>   filter(x => p(x) and q(x))
//
// The filter computes again what it needs of the map, with the same key. So it crosses a map
// without effects, if that much is scalar work and no failure of the map has to show. It crosses
// nothing that decides order: a filter above a shuffle would change the permutation.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec {
#define GEN_PASS_DEF_PUSHFILTERSPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// The costliest of the map's ops that lead to a field which the filter reads.
CostClass getCostOfFilteredFields(MapOp map, FilterOp filter) {
  SetVector<Value> needed;
  for (auto [result, field] : llvm::zip(map.getBody()->getTerminator()->getOperands(),
                                        getFieldArguments(*filter.getBody())))
    if (!field.use_empty())
      needed.insert(result);
  CostClass cost = CostClass::Scalar;
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || op->getBlock() != map.getBody())
      continue;
    cost = std::max(cost, getCostClass(op));
    needed.insert_range(getUsedValues(op));
  }
  return cost;
}

struct PushFiltersPass : pipec::impl::PushFiltersPassBase<PushFiltersPass> {
  void runOnOperation() override {
    for (FilterOp filter : collect<FilterOp>(getOperation()))
      while (step(filter))
        ;
  }

  bool step(FilterOp filter) {
    Operation *producer = filter.getInput().getDefiningOp();
    auto refuse = [&](const Twine &why) {
      remarks().refused(filter.getLoc(), "stays below the " + describe(producer) + ": " + why);
      return false;
    };
    if (isa<ShuffleOp>(producer))
      return refuse("above it, the order would be another");
    if (!isa<MapOp, FilterOp>(producer))
      return false;
    for (Operation *stage : {producer, filter.getOperation()})
      if (Operation *effect = findEffect(stage->getRegion(0).front()))
        return refuse(describe(effect) + " has effects");

    if (auto map = dyn_cast<MapOp>(producer)) {
      if (hasPinnedFailures(map))
        return refuse("its failures are counted");
      if (getCostOfFilteredFields(map, filter) != CostClass::Scalar)
        return refuse("it needs the map's costly work");
      remarks().rewrote(filter.getLoc(), "moved above the " + describe(map));
      moveAboveMap(filter);
    } else {
      remarks().rewrote(filter.getLoc(), "fused with the " + describe(producer));
      absorbFilter(filter);
    }
    return true;
  }

  static void moveAboveMap(FilterOp filter) {
    Operation *map = unshareProducer(filter.getInputMutable());
    OpBuilder builder(filter->getBlock(), std::next(filter->getIterator()));
    auto below = cast<MapOp>(builder.clone(*map));
    DatasetType result = filter.getType();
    absorbInputMap(filter);
    eraseDeadOps(*filter.getBody());

    filter.replaceAllUsesWith(below.getResult());
    filter.getResult().setType(DatasetType::get(filter.getInput().getType().getElement()));
    below.getInputMutable().assign(filter);
    below.getResult().setType(result);
  }

  /// The second condition is computed only where the first holds.
  static void absorbFilter(FilterOp second) {
    auto first = cast<FilterOp>(unshareProducer(second.getInputMutable()));
    Operation *yield = first.getBody()->getTerminator();
    Value passed = yield->getOperand(0);
    IRRewriter rewriter(yield);
    auto both = scf::IfOp::create(rewriter, second.getLoc(), passed.getType(), passed,
                                  /*withElseRegion=*/true);
    yield->setOperand(0, both.getResult(0));
    rewriter.setInsertionPointToEnd(both.elseBlock());
    scf::YieldOp::create(rewriter, second.getLoc(), passed);

    rewriter.mergeBlocks(second.getBody(), both.thenBlock(), first.getBody()->getArguments());
    Operation *inner = &both.thenBlock()->back();
    rewriter.setInsertionPoint(inner);
    rewriter.replaceOpWithNewOp<scf::YieldOp>(inner, inner->getOperands());

    second.getRegion().takeBody(first.getRegion());
    second.getInputMutable().assign(first.getInput());
    first.erase();
  }

  Remarks remarks() const { return Remarks(getArgument()); }
};

} // namespace
