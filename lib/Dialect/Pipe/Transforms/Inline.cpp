// Replaces each call with the body of its function.
//
// Always legal: a function that draws is handed its key, so inlining renumbers no site. It always
// pays too, since no later pass looks through a call. Each op keeps the call in its location, under
// the function's name, for errors at run time to show.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace pipec {
#define GEN_PASS_DEF_INLINEPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

bool hasOwnPlace(Location loc) {
  auto site = dyn_cast<CallSiteLoc>(loc);
  return site ? hasOwnPlace(site.getCallee()) : !isa<UnknownLoc>(loc);
}

struct InlinePass : pipec::impl::InlinePassBase<InlinePass> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<func::CallOp> calls;
    for (auto pipeline : getOperation().getOps<PipelineOp>())
      pipeline.walk([&](func::CallOp call) { calls.push_back(call); });

    int64_t operations = 0;
    while (!calls.empty()) {
      func::CallOp call = calls.pop_back_val();
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (!callee.getBody().hasOneBlock()) {
        call.emitError() << "cannot inline '" << callee.getName() << "', which is not one block";
        return signalPassFailure();
      }
      callee.walk([&](Operation *) { ++operations; });
      if (operations > maxOperations) {
        emitError(call.getLoc()) << "inlining this call takes the program past the limit of "
                                 << maxOperations.getValue() << " operations";
        return signalPassFailure();
      }
      inlineCall(call, callee, calls);
    }
    for (auto function : llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>()))
      function.erase();
  }

  void inlineCall(func::CallOp call, func::FuncOp callee, SmallVectorImpl<func::CallOp> &calls) {
    Block &body = callee.getBody().front();
    IRMapping mapping;
    mapping.map(body.getArguments(), call.getOperands());
    OpBuilder builder(call);
    // A specialisation's symbol is the function's name, then a dot.
    StringRef name = callee.getName().split('.').first;
    // The standard library has no places of its own, and its inner workings are not reported.
    bool isPrivate = !hasOwnPlace(callee.getLoc()) && name.starts_with("_");
    bool isReported = hasOwnPlace(call.getLoc()) && !isPrivate;
    Location caller = call.getLoc();
    if (isReported)
      caller = NameLoc::get(builder.getStringAttr(name), caller);
    for (Operation &op : body.without_terminator()) {
      builder.clone(op, mapping)->walk([&](Operation *copy) {
        copy->setLoc(CallSiteLoc::get(copy->getLoc(), caller));
        if (auto nested = dyn_cast<func::CallOp>(copy))
          calls.push_back(nested);
      });
    }
    for (auto [result, value] : llvm::zip(call.getResults(), body.getTerminator()->getOperands()))
      result.replaceAllUsesWith(mapping.lookup(value));

    if (isReported)
      Remarks(getArgument()).rewrote(call.getLoc(), "inlined " + name);
    call.erase();
  }
};

} // namespace
