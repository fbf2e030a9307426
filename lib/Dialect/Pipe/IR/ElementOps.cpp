// Verifiers, folders and interfaces of the ops inside bodies.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace pipec;

OpFoldResult RequireOp::fold(FoldAdaptor) {
  return matchPattern(getCondition(), m_One()) ? getValue() : OpFoldResult();
}

LogicalResult RequireOp::verify() {
  size_t slots = getMessage().count("{}");
  if (slots != getDetails().size())
    return emitOpError() << "has " << getDetails().size() << " details for a message that takes "
                         << slots;
  return success();
}

void ExternCallOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (!getPure())
    effects.emplace_back(MemoryEffects::Write::get());
}

OpFoldResult StringOp::fold(FoldAdaptor) { return getValueAttr(); }

OpFoldResult ConcatOp::fold(FoldAdaptor adaptor) {
  auto lhs = dyn_cast_or_null<StringAttr>(adaptor.getLhs());
  auto rhs = dyn_cast_or_null<StringAttr>(adaptor.getRhs());
  if (!lhs || !rhs)
    return {};
  return StringAttr::get(getContext(), lhs.getValue() + rhs.getValue());
}

LogicalResult DecodeRawOp::verify() {
  if (getType().getNumDynamicDims() > 1)
    return emitOpError("can infer only one extent");
  return success();
}

LogicalResult DecodeImageOp::verify() {
  if (!isWholeImage() && getWindow().size() != 4)
    return emitOpError("expects a window of y, x, height and width");
  if (!getType().isDynamicDim(0) || !getType().isDynamicDim(1))
    return emitOpError("expects a height and a width of '?'");
  if (int64_t channels = getType().getDimSize(2); channels < 1 || channels > 4)
    return emitOpError("expects 1 to 4 channels");
  return success();
}

bool DecodeImageOp::isWholeImage() { return getWindow().empty(); }

SmallVector<Value> DecodeImageOp::buildImageSize(OpBuilder &builder) {
  auto size = ImageSizeOp::create(builder, getLoc(), getData(), getExif());
  return {size.getHeight(), size.getWidth()};
}

Value DecodeImageOp::buildWindow(OpBuilder &builder, ValueRange window) {
  return DecodeImageOp::create(builder, getLoc(), getType(), getData(), window, getExif(),
                               getRaw());
}

LogicalResult ResizeOp::verify() {
  if (getType().getDimSize(2) != getImage().getType().getDimSize(2))
    return emitOpError("must keep the number of channels");
  return success();
}

/// Makes the result's type static where a size has become a constant.
LogicalResult ResizeOp::canonicalize(ResizeOp op, PatternRewriter &rewriter) {
  SmallVector<int64_t> shape(op.getType().getShape());
  for (auto [extent, size] : llvm::zip(shape, ValueRange{op.getHeight(), op.getWidth()}))
    if (int64_t known = getConstantIntValue(size).value_or(0); known > 0)
      extent = known;
  if (shape == op.getType().getShape())
    return failure();
  Value resized = ResizeOp::create(rewriter, op.getLoc(), op.getType().clone(shape), op.getImage(),
                                   op.getHeight(), op.getWidth(), op.getFilter());
  rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op.getType(), resized);
  return success();
}

OpFoldResult SiteOp::fold(FoldAdaptor) {
  if (getOffset() == 0)
    return getKey();
  auto earlier = getKey().getDefiningOp<SiteOp>();
  if (!earlier)
    return {};
  setOffset(getOffset() + earlier.getOffset());
  getKeyMutable().assign(earlier.getKey());
  return getResult();
}
