// Joins consecutive maps.
//
//   map(f).map(g)   =>   map(x => g(f(x)))
//
// Legal unless either body has effects. A map keeps identities, so both bodies get the same key.
// It pays because what passed between them is no longer stored, and later passes see one body.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_FUSEMAPSPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// A kernel that may wait runs on a thread for waiting, which should do little else.
bool mixesWaitingAndComputing(CostClass lhs, CostClass rhs) {
  return std::min(lhs, rhs) == CostClass::Heavy && std::max(lhs, rhs) == CostClass::Blocking;
}

struct FuseMapsPass : pipec::impl::FuseMapsPassBase<FuseMapsPass> {
  void runOnOperation() override {
    Remarks remarks(getArgument());
    for (MapOp map : collect<MapOp>(getOperation())) {
      auto producer = map.getInput().getDefiningOp<MapOp>();
      if (!producer)
        continue;
      Operation *effect = findEffect(*producer.getBody());
      effect = effect ? effect : findEffect(*map.getBody());
      if (effect) {
        remarks.refused(map.getLoc(), "not fused with the " + describe(producer) + ": " +
                                          describe(effect) + " has effects");
        continue;
      }
      if (mixesWaitingAndComputing(getCostClass(*producer.getBody()),
                                   getCostClass(*map.getBody()))) {
        remarks.refused(map.getLoc(), "not fused with the " + describe(producer) +
                                          ": one may wait and the other computes");
        continue;
      }
      remarks.rewrote(map.getLoc(), "fused with the " + describe(producer));
      absorbInputMap(map);
    }
  }
};

} // namespace
