// Turns attempts into branches, once the control flow inside them is branches too.

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace pipec::kernel {
#define GEN_PASS_DEF_LOWERATTEMPTSPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;
using namespace pipec::kernel;

namespace {

void lower(AttemptOp attempt) {
  IRRewriter rewriter(attempt);
  Location loc = attempt.getLoc();
  Value no = arith::ConstantIntOp::create(rewriter, loc, 0, 1);
  Value yes = arith::ConstantIntOp::create(rewriter, loc, 1, 1);
  Block *before = attempt->getBlock();
  Block *after = before->splitBlock(attempt);
  attempt.replaceAllUsesWith(after->addArgument(attempt.getType(), loc));

  Region &body = attempt.getBody();
  for (AssertOp check : llvm::to_vector(body.getOps<AssertOp>())) {
    Block *checking = check->getBlock();
    Block *passed = checking->splitBlock(check);
    rewriter.setInsertionPointToEnd(checking);
    constexpr std::array<int32_t, 2> kAlmostAlways{2000, 1};
    cf::CondBranchOp::create(rewriter, check.getLoc(), check.getCondition(), passed, ValueRange(),
                             after, no, kAlmostAlways);
    check.erase();
  }
  for (CompleteOp end : llvm::to_vector(body.getOps<CompleteOp>())) {
    rewriter.setInsertionPoint(end);
    rewriter.replaceOpWithNewOp<cf::BranchOp>(end, after, yes);
  }
  rewriter.setInsertionPointToEnd(before);
  cf::BranchOp::create(rewriter, loc, &body.front());
  rewriter.inlineRegionBefore(body, after);
  attempt.erase();
}

struct LowerAttemptsPass : pipec::kernel::impl::LowerAttemptsPassBase<LowerAttemptsPass> {
  void runOnOperation() override {
    // The innermost first, since a check belongs to the nearest.
    SmallVector<AttemptOp> attempts;
    getOperation().walk([&](AttemptOp attempt) { attempts.push_back(attempt); });
    llvm::for_each(attempts, lower);
  }
};

} // namespace
