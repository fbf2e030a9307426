// Replaces what a launcher cannot leave to a library: products, resizes and float remainders.

#include "../ResizeCheck.h"
#include "Resampling.h"

#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Calculus/Transforms/Matmul.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace pipec {
#define GEN_PASS_DEF_EXPANDFORDEVICEPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;

namespace {

using Values = SmallVector<Value>;

Values repeat(KernelBuilder &b, ValueRange start, function_ref<Value(ValueRange)> goesOn,
              function_ref<Values(ValueRange)> step) {
  auto loop = scf::WhileOp::create(b, start.getTypes(), start, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, goesOn(loop.getBeforeArguments()), loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, step(loop.getAfterArguments()));
  return loop.getResults();
}

/// `fmod` by long division, each step of which is exact. LLVM's own for the GPU rounds a quotient.
Value buildRemainder(KernelBuilder &b, Value dividend, Value divisor) {
  auto number = [&](double x) -> Value {
    return arith::ConstantOp::create(b, b.getFloatAttr(dividend.getType(), x));
  };
  auto isAtMost = [&](Value lhs, Value rhs) -> Value {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::OLE, lhs, rhs);
  };
  auto isBelow = [&](Value lhs, Value rhs) -> Value {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, lhs, rhs);
  };
  Value whole = math::AbsFOp::create(b, dividend), unit = math::AbsFOp::create(b, divisor);
  Value isDefined =
      arith::AndIOp::create(b, isBelow(number(0), unit), isBelow(whole, number(INFINITY)));
  // Both loops end at once on a NaN.
  whole = arith::SelectOp::create(b, isDefined, whole, number(NAN));
  auto twice = [&](ValueRange part) { return Values{arith::AddFOp::create(b, part[0], part[0])}; };
  Value greatest =
      repeat(b, unit, [&](ValueRange part) { return isAtMost(twice(part)[0], whole); }, twice)[0];
  auto subtract = [&](ValueRange state) {
    Value rest = state[0], part = state[1];
    rest = arith::SelectOp::create(b, isAtMost(part, rest), arith::SubFOp::create(b, rest, part),
                                   rest);
    return Values{rest, arith::MulFOp::create(b, part, number(0.5))};
  };
  Value rest = repeat(
      b, {whole, greatest}, [&](ValueRange state) { return isAtMost(unit, state[0]); },
      subtract)[0];
  return math::CopySignOp::create(b, rest, dividend);
}

struct ExpandForDevicePass : pipec::impl::ExpandForDevicePassBase<ExpandForDevicePass> {
  void runOnOperation() override {
    if (!getOperation()->hasAttr(kernel::kLauncherAttribute))
      return;
    if (getOperation().walk(expand).wasInterrupted())
      signalPassFailure();
  }

  static WalkResult expand(Operation *op) {
    if (isa<DecodeImageOp, ExternCallOp>(op))
      return emitError(op->getLoc())
             << (isa<ExternCallOp>(op) ? "an extern" : "'decode_image'")
             << " cannot run on the GPU; move it to a map before 'to_device'";
    if (isa<ParseOp, TextOp, FetchOp>(op))
      return emitError(op->getLoc())
             << "'" << op->getAttrOfType<StringAttr>("callee").getValue()
             << "' cannot run on the GPU; move it to a map before 'to_device'";
    KernelBuilder b(op);
    if (auto product = dyn_cast<calculus::MatmulOp>(op)) {
      calculus::expandMatmul(product);
    } else if (auto resize = dyn_cast<ResizeOp>(op)) {
      requirePixels(b, resize);
      resize.replaceAllUsesWith(device::buildResize(b, resize));
      resize.erase();
    } else if (auto remainder = dyn_cast<arith::RemFOp>(op)) {
      remainder.replaceAllUsesWith(buildRemainder(b, remainder.getLhs(), remainder.getRhs()));
      remainder.erase();
    }
    return WalkResult::advance();
  }
};

} // namespace
