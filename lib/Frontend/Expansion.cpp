// Differentiates, then expands functions and sums with the code that does so outside a gradient.

#include "Expansion.h"

#include "Builtins/Reductions.h"
#include "Semantics/Arithmetic.h"
#include "Semantics/Conversions.h"
#include "Semantics/Elementary.h"
#include "pipec/Dialect/Calculus/Transforms/Matmul.h"
#include "pipec/Dialect/Calculus/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace pipec::frontend {

/// What replaces the op, or null if it stays.
static Value expand(Emitter &e, Operation *op) {
  auto term = [&](unsigned index) { return e.term(op->getOperand(index)); };
  auto object = [&](unsigned index) {
    return Object(op->getOperand(index), getElementTypeOrSelf(op->getOperand(index)));
  };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return buildExp(e, term(0)); })
      .Case([&](math::LogOp) { return buildLog(e, term(0)); })
      .Case([&](math::Log1pOp) { return buildLog1p(e, term(0)); })
      .Case([&](math::SinOp) { return buildSin(e, term(0)); })
      .Case([&](math::CosOp) { return buildCos(e, term(0)); })
      .Case([&](math::TanhOp) { return buildTanh(e, term(0)); })
      .Case([&](math::PowFOp) { return buildPower(e, term(0), term(1)); })
      .Case([&](math::FPowIOp) {
        return applyBinary(e, Operator::Power, object(0), object(1)).getValue();
      })
      .Case([&](arith::TruncFOp cast) {
        bool takesTwoSteps = cast.getIn().getType().isF64() && !cast.getType().isF32();
        return takesTwoSteps ? castTo(e, object(0), cast.getType()).getValue() : Value();
      })
      .Case([&](calculus::SumOp sum) {
        return buildSum(e, object(0), sum.getAxes(), sum.getMean()).getValue();
      })
      .Case([&](calculus::OpaqueOp opaque) { return opaque.getValue(); })
      .Default([](Operation *) { return Value(); });
}

LogicalResult expandCalculus(ModuleOp module) {
  if (module.walk([](calculus::GradOp) { return WalkResult::interrupt(); }).wasInterrupted()) {
    PassManager passes(module.getContext());
    passes.enableVerifier(false); // The finished module is verified.
    passes.addPass(calculus::createDifferentiatePass());
    if (failed(passes.run(module)))
      return failure();

    // Not in a walk, through which a fault could not be thrown.
    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) { ops.push_back(op); });
    Emitter e(*module.getContext());
    for (Operation *op : ops) {
      FileLineColLoc place = getSourcePlace(op->getLoc());
      if (!place || op->getNumResults() != 1)
        continue;
      e.position = {place.getFilename(), place.getLine(), place.getColumn()};
      e.builder.setInsertionPoint(op);
      if (Value expansion = expand(e, op)) {
        op->getResult(0).replaceAllUsesWith(expansion);
        op->erase();
      }
      if (e.work > kMaxWork)
        e.fail("the gradients take the program past ", kMaxWork, " operations");
    }
  }

  module.walk([](calculus::MatmulOp product) {
    if (calculus::hasShortChains(product))
      calculus::expandMatmul(product);
  });
  return success();
}

} // namespace pipec::frontend
