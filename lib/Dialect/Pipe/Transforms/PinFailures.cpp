// Makes all work above `ignore_errors` run, used or not.
//
//   map(s => { let image = decode_image(s.data); s.label }).ignore_errors()
//   =>  the decode stays, and with it the loss of each element that does not decode
//
// There, which elements fail is part of the data. Each op that can fail gets a `pipe.keep`, so no
// pass can drop it, or narrow it to a window. This must run before any pass that drops work.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Numerals.h"

namespace pipec {
#define GEN_PASS_DEF_PINFAILURESPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

struct PinFailuresPass : pipec::impl::PinFailuresPassBase<PinFailuresPass> {
  void runOnOperation() override {
    for (Operation *stage : findStagesAboveIgnoreErrors(getOperation())) {
      int64_t pinned = 0;
      stage->walk([&](Operation *op) {
        if (!canFail(op) || op->getNumResults() == 0 ||
            op->getParentOfType<StageOpInterface>() != stage)
          return;
        OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
        KeepOp::create(builder, op->getLoc(), op->getResult(0));
        ++pinned;
      });
      if (pinned > 0)
        Remarks(getArgument())
            .rewrote(stage->getLoc(), "keeps " + withNoun(pinned, "step") +
                                          " that can fail, since ignore_errors follows");
    }
  }
};

} // namespace
