// Shorthand for building the body of a kernel.

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

#include "pipec/Abi.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace pipec::kernel;

Block &KernelBuilder::entryBlock() {
  Operation *parent = getInsertionBlock()->getParentOp();
  while (!isa<FunctionOpInterface>(parent))
    parent = parent->getParentOp();
  return parent->getRegion(0).front();
}

Value KernelBuilder::call() { return entryBlock().getArgument(0); }

Value KernelBuilder::i64(int64_t value) { return arith::ConstantIntOp::create(*this, value, 64); }

Value KernelBuilder::index(int64_t value) { return arith::ConstantIndexOp::create(*this, value); }

Value KernelBuilder::toI64(Value index) {
  return index.getType().isIndex() ? createOrFold<arith::IndexCastOp>(getI64Type(), index) : index;
}

Value KernelBuilder::toIndex(Value i64) {
  return i64.getType().isIndex() ? i64 : createOrFold<arith::IndexCastOp>(getIndexType(), i64);
}

Value KernelBuilder::add(Value lhs, Value rhs) { return createOrFold<arith::AddIOp>(lhs, rhs); }

Value KernelBuilder::multiply(Value lhs, Value rhs) {
  return createOrFold<arith::MulIOp>(lhs, rhs);
}

Value KernelBuilder::compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  return createOrFold<arith::CmpIOp>(predicate, lhs, rhs);
}

Value KernelBuilder::view(Value address, ShapedType type, ValueRange dynamicSizes) {
  return ViewOp::create(*this, MemRefType::get(type.getShape(), type.getElementType()), address,
                        dynamicSizes);
}

Value KernelBuilder::viewField(Value address, ShapedType type, ValueRange dynamicSizes) {
  Value memory = view(address, type, dynamicSizes);
  if (entryBlock().getParentOp()->hasAttr(kLauncherAttribute) &&
      type.getElementType().isIntOrFloat())
    memory.getDefiningOp()->setAttr(kOnDeviceAttribute, getUnitAttr());
  return memory;
}

Value KernelBuilder::stack(MemRefType type) {
  OpBuilder atEntry = OpBuilder::atBlockBegin(&entryBlock());
  return memref::AllocaOp::create(atEntry, getLoc(), type);
}

Value KernelBuilder::serve(Service service, ValueRange values) {
  Value result = ServiceOp::create(*this, call(), service, values);
  AssertOp::create(*this, call(), compare(arith::CmpIPredicate::ne, result, i64(0)), StringAttr(),
                   ValueRange());
  return result;
}

void KernelBuilder::require(Value condition, const Twine &message, ValueRange details) {
  SmallVector<Value> numbers;
  for (Value detail : details)
    numbers.push_back(toI64(detail));
  AssertOp::create(*this, call(), condition, getStringAttr(message), numbers);
}

int64_t pipec::kernel::getStorageBytes(Type scalar) {
  return isa<StringType>(scalar) ? sizeof(PipecString) : getByteWidth(scalar);
}
