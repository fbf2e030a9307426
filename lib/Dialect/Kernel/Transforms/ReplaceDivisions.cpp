// Replaces a division by a constant with products, where that is proved to give the same bits.
//
//   (f32(byte) - 72.9) / 90.0   =>   x = f32(byte) - 72.9;  fma(x, high, x * low)
//
// `high` is the reciprocal, rounded, and `low` what that rounding lost. The form is exact for
// nearly all operands but not for all. So it is legal only where both operands can take few
// values, as those made of a byte and of constants do, and every pair of them has been tried.
// It pays because a CPU starts a division every few cycles, and two products in each.

#include "pipec/Dialect/Kernel/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace pipec::kernel {
#define GEN_PASS_DEF_REPLACEDIVISIONSPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;
using namespace pipec;

namespace {

/// All that an `f32` may be. Empty if that is unknown, or too many to try.
using Candidates = std::vector<float>;
constexpr size_t kMostCandidates = 4096;
/// How many operations are followed back from a division.
constexpr int kMostDepth = 8;

Candidates getConstants(Value value) {
  if (FloatAttr scalar; matchPattern(value, m_Constant(&scalar)))
    return {scalar.getValue().convertToFloat()};
  DenseFPElementsAttr table;
  auto read = value.getDefiningOp<tensor::ExtractOp>();
  if (!read || !matchPattern(read.getTensor(), m_Constant(&table)) ||
      table.size() > static_cast<int64_t>(kMostCandidates))
    return {};
  return {table.value_begin<float>(), table.value_end<float>()};
}

Candidates getBytes(Value integer, bool isSigned) {
  if (!integer.getType().isInteger(8))
    return {};
  Candidates all;
  for (int byte : llvm::seq(256))
    all.push_back(static_cast<float>(isSigned ? byte - 128 : byte));
  return all;
}

Candidates findCandidates(Value value, int depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || depth > kMostDepth)
    return {};
  auto combine = [&](auto apply) {
    Candidates all, left = findCandidates(op->getOperand(0), depth + 1);
    Candidates right = left.empty() ? left : findCandidates(op->getOperand(1), depth + 1);
    if (left.size() * right.size() <= kMostCandidates)
      for (float x : left)
        for (float y : right)
          all.push_back(apply(x, y));
    return all;
  };
  return llvm::TypeSwitch<Operation *, Candidates>(op)
      .Case([&](arith::UIToFPOp cast) { return getBytes(cast.getIn(), false); })
      .Case([&](arith::SIToFPOp cast) { return getBytes(cast.getIn(), true); })
      .Case([&](arith::AddFOp) { return combine(std::plus()); })
      .Case([&](arith::SubFOp) { return combine(std::minus()); })
      .Case([&](arith::MulFOp) { return combine(std::multiplies()); })
      .Case([&](arith::DivFOp) { return combine(std::divides()); })
      .Default([&](Operation *) { return getConstants(value); });
}

float highPart(float divisor) { return 1 / divisor; }
float lowPart(float divisor) { return static_cast<float>(1.0 / divisor - highPart(divisor)); }

/// A subnormal would be slow, and would not survive a host that flushes them.
bool isExact(float dividend, float divisor) {
  float small = dividend * lowPart(divisor);
  float result = std::fma(dividend, highPart(divisor), small);
  return std::fpclassify(lowPart(divisor)) != FP_SUBNORMAL &&
         std::fpclassify(small) != FP_SUBNORMAL &&
         llvm::bit_cast<uint32_t>(result) == llvm::bit_cast<uint32_t>(dividend / divisor);
}

/// A constant or a read of a table like `divisor`, with `part` applied to each number.
Value buildPart(ImplicitLocOpBuilder &b, Value divisor, float (*part)(float)) {
  Candidates parts = getConstants(divisor);
  llvm::transform(parts, parts.begin(), part);
  auto read = divisor.getDefiningOp<tensor::ExtractOp>();
  if (!read)
    return arith::ConstantOp::create(b, b.getF32FloatAttr(parts.front()));
  ImplicitLocOpBuilder atTable(b.getLoc(), read.getTensor().getDefiningOp());
  Value table = arith::ConstantOp::create(
      atTable, DenseElementsAttr::get(read.getTensor().getType(), ArrayRef(parts)));
  return tensor::ExtractOp::create(b, table, read.getIndices());
}

struct ReplaceDivisionsPass : kernel::impl::ReplaceDivisionsPassBase<ReplaceDivisionsPass> {
  void runOnOperation() override {
    // All are proved first, since one may feed another.
    SmallVector<arith::DivFOp> proved;
    getOperation().walk([&](arith::DivFOp division) {
      if (division.getType().isF32() && division->getParentOfType<linalg::GenericOp>() &&
          prove(division))
        proved.push_back(division);
    });
    for (arith::DivFOp division : proved) {
      ImplicitLocOpBuilder b(division.getLoc(), division);
      Value dividend = division.getLhs(), high = buildPart(b, division.getRhs(), highPart);
      Value small = arith::MulFOp::create(b, dividend, buildPart(b, division.getRhs(), lowPart));
      division.replaceAllUsesWith(math::FmaOp::create(b, dividend, high, small).getResult());
      division.erase();
    }
  }

  bool prove(arith::DivFOp division) {
    Candidates divisors = getConstants(division.getRhs());
    Candidates dividends = divisors.empty() ? divisors : findCandidates(division.getLhs());
    if (dividends.empty() || dividends.size() * divisors.size() > 4 * kMostCandidates)
      return false;
    Remarks remarks(getArgument());
    for (float divisor : divisors) {
      if (llvm::all_of(dividends, [&](float dividend) { return isExact(dividend, divisor); }))
        continue;
      remarks.refused(division.getLoc(), "the division stays: products would round otherwise");
      return false;
    }
    remarks.rewrote(division.getLoc(), "replaced the division with products, which are exact for "
                                       "all the values that it can get");
    return true;
  }
};

} // namespace
