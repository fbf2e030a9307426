// Removes each cache that would change what a pipeline yields.
//
//   map(random_flip).cache()   =>   map(random_flip)
//
// A cache returns what it saw under the same identity in an earlier epoch. That is right only if
// the value depends on no draw, order or epoch.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_DROPVARYINGCACHESPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

struct DropVaryingCachesPass : pipec::impl::DropVaryingCachesPassBase<DropVaryingCachesPass> {
  void runOnOperation() override {
    for (CacheOp cache : collect<CacheOp>(getOperation())) {
      Operation *cause = Provenance::of(cache.getInput()).valuesVaryAt;
      if (!cause)
        continue;
      std::string why = "the " + describe(cause) + " gives other values in each epoch";
      if (!cache.getCapacity())
        emitWarning(cache.getLoc()) << "this cache does nothing: " << why;
      Remarks(getArgument()).rewrote(cache.getLoc(), "removed the cache: " + why);
      cache.replaceAllUsesWith(cache.getInput());
      cache.erase();
    }
  }
};

} // namespace
