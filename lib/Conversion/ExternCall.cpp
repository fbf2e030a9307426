// Passes values to a callback of the trainer or a function of the runtime, and back.

#include "ExternCall.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;

namespace {

Value addressOf(KernelBuilder &b, Value buffer) {
  return b.toI64(memref::ExtractAlignedPointerAsIndexOp::create(b, buffer));
}

/// Cells on the stack, one after another, each padded to whole words.
class Cells {
public:
  Cells(KernelBuilder &b, TypeRange types) : b(b) {
    int64_t words = 1;
    for (Type type : types) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      words += tensor ? 1 + tensor.getRank() : countWords(type);
    }
    memory = b.stack(MemRefType::get(words, b.getI64Type()));
  }

  void write(Value scalar) { memref::StoreOp::create(b, scalar, next(scalar.getType())); }
  Value read(Type scalar) { return memref::LoadOp::create(b, next(scalar)); }

  Value memory;

private:
  static int64_t countWords(Type scalar) {
    return llvm::divideCeil(kernel::getStorageBytes(scalar), sizeof(int64_t));
  }

  Value next(Type scalar) {
    Value address = b.add(addressOf(b, memory), b.i64(offset));
    offset += countWords(scalar) * sizeof(int64_t);
    return b.view(address, MemRefType::get({}, scalar));
  }

  KernelBuilder &b;
  int64_t offset = 0;
};

} // namespace

SmallVector<Value> pipec::buildExternCall(KernelBuilder &b, Operation *call,
                                          function_ref<Value(Value)> pack) {
  Cells arguments(b, call->getOperandTypes()), results(b, call->getResultTypes());
  for (Value value : call->getOperands()) {
    auto tensor = dyn_cast<RankedTensorType>(value.getType());
    if (!tensor) {
      arguments.write(value);
      continue;
    }
    Value buffer = pack(value);
    arguments.write(addressOf(b, buffer));
    for (int64_t axis : llvm::seq(tensor.getRank()))
      arguments.write(b.toI64(b.createOrFold<memref::DimOp>(buffer, axis)));
  }
  int64_t site = call->getAttrOfType<IntegerAttr>(kernel::kExternSiteAttribute).getInt();
  b.serve(isa<ExternCallOp>(call) ? kernel::Service::CallExtern : kernel::Service::CallBuiltin,
          {b.i64(site), arguments.memory, results.memory});

  return llvm::map_to_vector(call->getResultTypes(), [&](Type type) -> Value {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      return results.read(type);
    Value address = results.read(b.getI64Type());
    SmallVector<Value> sizes;
    for (int64_t known : tensor.getShape())
      if (Value extent = results.read(b.getI64Type()); ShapedType::isDynamic(known))
        sizes.push_back(b.toIndex(extent));
    return bufferization::ToTensorOp::create(b, tensor, b.view(address, tensor, sizes),
                                             /*restrict=*/true, /*writable=*/false);
  });
}
