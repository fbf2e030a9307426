// Resizing as parallel loops: for each axis, one makes the weights and one applies them.
//
// Each step is that of lib/Runtime/Kernels, in the same order, so the bits are the same. The
// weights are made on the GPU too, and nothing has to be uploaded.

#include "Resampling.h"

#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;

namespace {

/// An f64 that is being built.
struct Real {
  KernelBuilder &b;
  Value value;

  static Real of(KernelBuilder &b, Value index) {
    return {b, arith::SIToFPOp::create(b, b.getF64Type(), b.toI64(index))};
  }
  Real like(double x) const { return {b, arith::ConstantOp::create(b, b.getF64FloatAttr(x))}; }
  Value truncate() const { return b.toIndex(arith::FPToSIOp::create(b, b.getI64Type(), value)); }

  template <typename Op>
  Real apply(Real other) const {
    return {b, Op::create(b, value, other.value)};
  }
  Real operator+(Real other) const { return apply<arith::AddFOp>(other); }
  Real operator-(Real other) const { return apply<arith::SubFOp>(other); }
  Real operator*(Real other) const { return apply<arith::MulFOp>(other); }
  Real operator/(Real other) const { return apply<arith::DivFOp>(other); }
  Real operator+(double x) const { return *this + like(x); }
  Real operator*(double x) const { return *this * like(x); }

  Real ifBelow(double bound, Real then, Real otherwise) const {
    Value is = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, value, like(bound).value);
    return {b, arith::SelectOp::create(b, is, then.value, otherwise.value)};
  }
};

Value fold(KernelBuilder &b, Value count, Value initial,
           function_ref<Value(Value index, Value state)> step) {
  Value zero = b.index(0), one = b.index(1);
  auto loop = scf::ForOp::create(b, zero, count, one, initial);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, step(loop.getInductionVar(), loop.getRegionIterArg(0)));
  return loop.getResult(0);
}

Value generate(KernelBuilder &b, ArrayRef<OpFoldResult> extents, Type scalar,
               function_ref<Value(ValueRange at)> element) {
  Value empty = tensor::EmptyOp::create(b, extents, scalar);
  auto build = [&](OpBuilder &inside, ValueRange at) {
    OpBuilder::InsertionGuard guard(b);
    b.restoreInsertionPoint(inside.saveInsertionPoint());
    return element(at);
  };
  return buildFromIndices(b, b.getLoc(), empty, build).getResult(0);
}

class AxisFilter {
public:
  AxisFilter(KernelBuilder &b, ResizeOp resize, unsigned axis)
      : b(b), axis(axis), isCubic(resize.getFilter() == Filter::Bicubic),
        scalar(resize.getType().getElementType()),
        source(b.createOrFold<tensor::DimOp>(resize.getImage(), axis)),
        target(axis == 0 ? resize.getHeight() : resize.getWidth()),
        step(Real::of(b, source) / Real::of(b, target)),
        stretch(step.ifBelow(1, step.like(1), step)), shrink(step.like(1) / stretch),
        radius{b,
               arith::SelectOp::create(b, b.compare(arith::CmpIPredicate::eq, source, target),
                                       step.like(0.5).value, (stretch * (isCubic ? 2 : 1)).value)} {
    if (scalar.isInteger())
      fractionBits = buildFractionBits();
    Value mostTaps = arith::MinSIOp::create(b, b.add((radius * 2).truncate(), b.index(2)), source);
    weights = generate(b, {getAsOpFoldResult(target), mostTaps},
                       scalar.isInteger() ? b.getI32Type() : scalar,
                       [&](ValueRange at) { return buildWeight(at[0], at[1]); });
  }

  Value apply(Value image) const {
    SmallVector<OpFoldResult> extents = tensor::getMixedSizes(b, b.getLoc(), image);
    extents[axis] = getAsOpFoldResult(target);
    return generate(b, extents, scalar, [&](ValueRange at) { return buildPixel(image, at); });
  }

private:
  struct Taps {
    Real center;
    Value first, count;
  };

  Value word(int32_t value) const { return arith::ConstantIntOp::create(b, value, 32); }

  Value buildFractionBits() const {
    Value pattern = arith::BitcastOp::create(b, b.getI64Type(), stretch.value);
    Value exponent = b.add(arith::ShRUIOp::create(b, pattern, b.i64(52)), b.i64(-1023));
    Value bits = b.add(arith::TruncIOp::create(b, b.getI32Type(), exponent), word(14));
    return arith::MinSIOp::create(b, bits, word(22));
  }

  Taps findTaps(Value place) const {
    Real center = (Real::of(b, place) + 0.5) * step;
    Value begin = (center - radius + 0.5).truncate(), end = (center + radius + 0.5).truncate();
    Value first = arith::MaxSIOp::create(b, begin, b.index(0));
    return {center, first, arith::SubIOp::create(b, arith::MinSIOp::create(b, end, source), first)};
  }

  Real sample(const Taps &taps, Value tap) const {
    Real offset = Real::of(b, b.add(taps.first, tap)) + 0.5 - taps.center;
    Real distance = Real{b, math::AbsFOp::create(b, offset.value)} * shrink;
    Real zero = distance.like(0);
    if (!isCubic)
      return distance.ifBelow(1, distance.like(1) - distance, zero);
    Real near = (distance * 1.5 + -2.5) * distance * distance + 1;
    Real far = ((distance * -0.5 + 2.5) * distance + -4) * distance + 2;
    return distance.ifBelow(1, near, distance.ifBelow(2, far, zero));
  }

  /// A place has fewer taps than the table has columns. What is made for the others is not read.
  Value buildWeight(Value place, Value tap) const {
    Taps taps = findTaps(place);
    Real sum{b, fold(b, taps.count, step.like(0).value, [&](Value each, Value total) {
               return (Real{b, total} + sample(taps, each)).value;
             })};
    if (!scalar.isInteger()) {
      Value weight = (sample(taps, tap) / sum).value;
      return scalar.isF64() ? weight : arith::TruncFOp::create(b, scalar, weight);
    }
    // The running total is rounded, and not each weight.
    Real factor = Real::of(b, arith::ShLIOp::create(b, word(1), fractionBits)) / sum;
    auto add = [&](Value each, Value total) {
      return (Real{b, total} + sample(taps, each) * factor).value;
    };
    Value before = fold(b, tap, step.like((1 << 24) + 0.5).value, add);
    Value after = add(tap, before);
    auto round = [&](Value total) { return arith::FPToSIOp::create(b, b.getI32Type(), total); };
    Value given = round(before);
    return arith::SubIOp::create(b, round(after), given);
  }

  Value buildPixel(Value image, ValueRange at) const {
    Taps taps = findTaps(at[axis]);
    bool isFixed = scalar.isInteger();
    Value start = isFixed ? Value(arith::ShLIOp::create(b, word(1), b.add(fractionBits, word(-1))))
                          : Value(arith::ConstantOp::create(b, b.getFloatAttr(scalar, -0.0)));
    Value sum = fold(b, taps.count, start, [&](Value tap, Value total) -> Value {
      SmallVector<Value> from(at);
      from[axis] = b.add(taps.first, tap);
      Value pixel = tensor::ExtractOp::create(b, image, from);
      Value weight = tensor::ExtractOp::create(b, weights, ValueRange{at[axis], tap});
      if (isFixed)
        return b.add(total, b.multiply(arith::ExtUIOp::create(b, b.getI32Type(), pixel), weight));
      return arith::AddFOp::create(b, total, arith::MulFOp::create(b, pixel, weight));
    });
    if (!isFixed)
      return sum;
    Value whole = arith::ShRSIOp::create(b, sum, fractionBits);
    whole = arith::MaxSIOp::create(b, whole, word(0));
    return arith::TruncIOp::create(b, scalar, arith::MinSIOp::create(b, whole, word(255)));
  }

  KernelBuilder &b;
  unsigned axis;
  bool isCubic;
  Type scalar;
  Value source, target;
  Real step, stretch, shrink, radius;
  Value fractionBits, weights;
};

} // namespace

Value device::buildResize(KernelBuilder &b, ResizeOp resize) {
  AxisFilter vertical(b, resize, 0), horizontal(b, resize, 1);
  auto applyBoth = [&](const AxisFilter &first, const AxisFilter &second) {
    return b.createOrFold<tensor::CastOp>(resize.getType(),
                                          second.apply(first.apply(resize.getImage())));
  };
  if (!resize.getType().getElementType().isInteger())
    return applyBoth(vertical, horizontal);

  // Bytes are rounded between the passes, so their order shows.
  Value height = b.createOrFold<tensor::DimOp>(resize.getImage(), 0);
  Value shrinks = b.compare(arith::CmpIPredicate::slt, resize.getHeight(), height);
  if (resize.getFilter() == Filter::Bicubic || isZeroInteger(shrinks))
    return applyBoth(horizontal, vertical);
  if (getConstantIntValue(shrinks))
    return applyBoth(vertical, horizontal);
  auto choice = scf::IfOp::create(b, TypeRange(resize.getType()), shrinks, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(b, applyBoth(vertical, horizontal));
  b.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(b, applyBoth(horizontal, vertical));
  return choice.getResult(0);
}
