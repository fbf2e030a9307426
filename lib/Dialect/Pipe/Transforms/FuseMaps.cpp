// Joins consecutive maps.
//
//   map(f).map(g)   =>   map(x => g(f(x)))
//
// Legal unless either body has effects. A map keeps identities, so both bodies get the same key.
// It always pays: what passed between them is no longer stored, and later passes see one body.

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

struct FuseMapsPass : pipec::impl::FuseMapsPassBase<FuseMapsPass> {
  void runOnOperation() override {
    Remarks remarks(getArgument());
    for (MapOp map : llvm::to_vector(getOperation().getOps<MapOp>())) {
      auto producer = map.getInput().getDefiningOp<MapOp>();
      if (!producer)
        continue;
      Operation *effect = findEffect(*producer.getBody());
      if (effect || (effect = findEffect(*map.getBody()))) {
        remarks.refused(map.getLoc(), "not fused with the " + describe(producer) + ": " +
                                          describe(effect) + " has effects");
        continue;
      }
      remarks.rewrote(map.getLoc(), "fused with the " + describe(producer));
      absorbInputMap(map);
    }
  }
};

} // namespace
