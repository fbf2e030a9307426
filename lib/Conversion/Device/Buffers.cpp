// The layouts of a launcher's buffers, and their copies on the device.

#include "Buffers.h"

#include "pipec/Dialect/Kernel/Transforms/Passes.h"

using namespace mlir;
using namespace pipec;
using namespace pipec::device;
using kernel::KernelBuilder;
using kernel::Service;

static Value getBase(KernelBuilder &b, Value buffer) {
  if (auto view = buffer.getDefiningOp<kernel::ViewOp>())
    return view.getAddress();
  return b.toI64(memref::ExtractAlignedPointerAsIndexOp::create(b, buffer));
}

static Value toBytes(KernelBuilder &b, Value elements, MemRefType type) {
  return b.multiply(b.toI64(elements), b.i64(kernel::getStorageBytes(type.getElementType())));
}

Value device::getExtent(KernelBuilder &b, Value buffer, int64_t axis) {
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.isDynamicDim(axis))
    return b.index(type.getDimSize(axis));
  if (auto cast = buffer.getDefiningOp<memref::CastOp>())
    return getExtent(b, cast.getSource(), axis);
  if (auto view = buffer.getDefiningOp<kernel::ViewOp>())
    return view.getDynamicSizes()[type.getDynamicDimIndex(axis)];
  return b.createOrFold<memref::DimOp>(buffer, axis);
}

Layout::Layout(KernelBuilder &b, Value buffer)
    : type(cast<MemRefType>(buffer.getType())), address(getBase(b, buffer)), offset(b.index(0)),
      strides(type.getRank()) {
  for (int64_t axis : llvm::seq(type.getRank()))
    sizes.push_back(getExtent(b, buffer, axis));
  deriveStrides(b);
  if (type.getLayout().isIdentity())
    return;
  auto actual = memref::ExtractStridedMetadataOp::create(b, buffer);
  auto choose = [&](int64_t known, Value other) {
    return ShapedType::isStatic(known) ? b.index(known) : other;
  };
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  offset = choose(knownOffset, actual.getOffset());
  for (auto [stride, known, other] : llvm::zip(strides, knownStrides, actual.getStrides()))
    stride = choose(known, other);
}

void Layout::deriveStrides(KernelBuilder &b) {
  if (!type.getLayout().isIdentity())
    return;
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank())))
    strides[axis] =
        axis + 1 == type.getRank() ? b.index(1) : b.multiply(strides[axis + 1], sizes[axis + 1]);
}

Value Layout::buildSpan(KernelBuilder &b) const {
  Value span = b.add(offset, b.index(1));
  for (auto [size, stride] : llvm::zip(sizes, strides))
    span = b.add(span, b.multiply(b.add(size, b.index(-1)), stride));
  for (Value size : sizes)
    span = b.createOrFold<arith::SelectOp>(b.compare(arith::CmpIPredicate::eq, size, b.index(0)),
                                           size, span);
  return span;
}

memref::ReinterpretCastOp Layout::buildBuffer(KernelBuilder &b) const {
  auto asTyped = [&](ArrayRef<int64_t> known, ArrayRef<Value> values) {
    SmallVector<OpFoldResult> mixed;
    for (auto [number, value] : llvm::zip(known, values))
      mixed.push_back(ShapedType::isStatic(number) ? OpFoldResult(b.getIndexAttr(number)) : value);
    return mixed;
  };
  Value flat =
      b.view(address, MemRefType::get(ShapedType::kDynamic, type.getElementType()), buildSpan(b));
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  return memref::ReinterpretCastOp::create(b, type, flat, asTyped(knownOffset, offset).front(),
                                           asTyped(type.getShape(), sizes),
                                           asTyped(knownStrides, strides));
}

Value device::upload(KernelBuilder &b, Value buffer, bool recycled) {
  Layout layout(b, buffer);
  Value bytes = toBytes(b, layout.buildSpan(b), layout.type);
  auto copy = memref::AllocOp::create(b, MemRefType::get(ShapedType::kDynamic, b.getI8Type()),
                                      b.toIndex(bytes));
  copy->setAttr(kernel::kOnDeviceAttribute, b.getUnitAttr());
  if (recycled)
    copy->setAttr(kernel::kRecycledAttribute, b.getUnitAttr());
  b.serve(Service::DeviceWrite, {copy, layout.address, bytes});
  layout.address = getBase(b, copy);
  return layout.buildBuffer(b);
}

Value device::readBack(KernelBuilder &b, Value cell) {
  auto type = cast<MemRefType>(cell.getType());
  Value copy = b.stack(type);
  b.serve(Service::DeviceRead, {copy, cell, toBytes(b, b.index(1), type)});
  return memref::LoadOp::create(b, copy);
}
