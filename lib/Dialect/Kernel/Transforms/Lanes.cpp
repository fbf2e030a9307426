// What a scalar of a loop body is across the iterations that one vector covers.

#include "Lanes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace pipec::kernel;

Lanes Lanes::affine(Value base, int64_t count, function_ref<int64_t(int64_t)> offsetOf) {
  Lanes lanes{base};
  llvm::append_range(lanes.offsets, llvm::map_range(llvm::seq(count), offsetOf));
  if (llvm::all_of(lanes.offsets, [](int64_t offset) { return offset == 0; }))
    lanes.offsets.clear();
  return lanes;
}

Value Lanes::toVector(KernelBuilder &b, int64_t count) const {
  if (isVector())
    return value;
  Value splat = buildSplat(b, value, count);
  return offsets.empty() ? splat : b.add(splat, buildConstantVector(b, value.getType(), offsets));
}

Value pipec::kernel::buildConstantVector(KernelBuilder &b, Type scalar, ArrayRef<int64_t> values) {
  SmallVector<Attribute> elements;
  for (int64_t value : values)
    elements.push_back(b.getIntegerAttr(scalar, value));
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(VectorType::get(values.size(), scalar), elements));
}

Value pipec::kernel::buildSplat(KernelBuilder &b, Value scalar, int64_t count) {
  return b.createOrFold<vector::BroadcastOp>(VectorType::get(count, scalar.getType()), scalar);
}
