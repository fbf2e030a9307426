// Folds constants, drops unused work and merges repeated work.
//
// Legal because no op has fast-math flags and every folder rounds as the hardware does.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"
#include "pipec/Support/Numerals.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace pipec {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// The patterns that change no bit. The dialect keeps them for all instances of the pass.
struct ExactPatterns : DialectInterface::Base<ExactPatterns> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExactPatterns)

  explicit ExactPatterns(Dialect *owner) : Base(owner) {
    MLIRContext *context = owner->getContext();
    RewritePatternSet exact(context);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(exact);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      // Those of truncf turn the two roundings of `f32(f64(n))` into one, and those of `for` take
      // the first shape of a tensor for the shape in every pass.
      if (!llvm::is_contained({arith::TruncFOp::getOperationName(), scf::ForOp::getOperationName()},
                              name.getStringRef()))
        name.getCanonicalizationPatterns(exact, context);
    patterns = std::move(exact);
  }

  FrozenRewritePatternSet patterns;
};

struct SimplifyPass : pipec::impl::SimplifyPassBase<SimplifyPass> {
  LogicalResult initialize(MLIRContext *context) override {
    auto *dialect = context->getOrLoadDialect<PipeDialect>();
    if (!dialect->getRegisteredInterface<ExactPatterns>())
      dialect->addInterface<ExactPatterns>();
    patterns = dialect->getRegisteredInterface<ExactPatterns>()->patterns;
    return success();
  }

  void runOnOperation() override {
    int64_t folded = 0, merged = 0;
    for (bool changed = true; changed;) {
      folded += countSaved([&] { (void)applyPatternsGreedily(getOperation(), patterns); });
      merged += countSaved([&] { changed = mergeRepeatedWork(); });
    }
    Remarks remarks(getArgument());
    Location loc = getOperation().getLoc();
    if (folded > 0)
      remarks.rewrote(loc, "folded or dropped " + withNoun(folded, "operation"));
    if (merged > 0)
      remarks.rewrote(loc, "merged " + withNoun(merged, "repeated operation"));
  }

  /// Body by body: on a whole pipeline, CSE would merge stages too.
  bool mergeRepeatedWork() {
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    bool merged = false;
    for (StageOpInterface stage : collect<StageOpInterface>(getOperation())) {
      bool changed = false;
      if (stage.getElementBody())
        eliminateCommonSubExpressions(rewriter, dominance, stage, &changed);
      merged |= changed;
    }
    return merged;
  }

  int64_t countOperations() {
    int64_t count = 0;
    getOperation().walk([&](Operation *op) { count += !op->hasTrait<OpTrait::ConstantLike>(); });
    return count;
  }

  int64_t countSaved(function_ref<void()> step) {
    int64_t before = countOperations();
    step();
    return std::max<int64_t>(0, before - countOperations());
  }

  FrozenRewritePatternSet patterns;
};

} // namespace
