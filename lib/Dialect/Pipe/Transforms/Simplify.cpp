// Folds constants, drops unused work and merges repeated work.
//
// Legal because no op has fast-math flags and every folder rounds as the hardware does.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

struct SimplifyPass : pipec::impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    Simplification saved = simplify(getOperation());
    Remarks remarks(getArgument());
    Location loc = getOperation().getLoc();
    if (saved.folded > 0)
      remarks.rewrote(loc, "folded or dropped " + countOf(saved.folded, "operation"));
    if (saved.merged > 0)
      remarks.rewrote(loc, "merged " + countOf(saved.merged, "repeated operation"));
  }
};

} // namespace
