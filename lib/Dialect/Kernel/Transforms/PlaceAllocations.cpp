// Puts each temporary of a kernel on the stack or in the row's scratch memory.
//
// A small buffer of a static size goes on the stack, unless it is made in a loop, whose passes may
// each need their own. What a launcher keeps on the GPU is allocated there.

#include "pipec/Abi.h"
#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace pipec::kernel {
#define GEN_PASS_DEF_PLACEALLOCATIONSPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;
using namespace pipec::kernel;

namespace {

constexpr int64_t kMaxStackBuffer = 16 << 10;
constexpr int64_t kMaxStackTotal = 128 << 10;

/// The size in bytes, or the largest i64 if that overflows, which the runtime then refuses.
Value buildByteCount(KernelBuilder &b, memref::AllocOp alloc) {
  Value most = b.i64(std::numeric_limits<int64_t>::max());
  Value bytes = b.i64(getStorageBytes(alloc.getType().getElementType()));
  auto dynamicSize = alloc.getDynamicSizes().begin();
  for (int64_t known : alloc.getType().getShape()) {
    Value extent = ShapedType::isDynamic(known) ? b.toI64(*dynamicSize++) : b.i64(known);
    SmallVector<Value> product;
    b.createOrFold<arith::MulUIExtendedOp>(product, bytes, extent);
    bytes =
        b.createOrFold<arith::SelectOp>(b.compare(arith::CmpIPredicate::eq, product[1], b.i64(0)),
                                        b.createOrFold<arith::MinUIOp>(product[0], most), most);
  }
  return bytes;
}

/// The address that this place had last, unless that is too small. It then at least doubles.
Value recycle(KernelBuilder &b, Service allocate, Value bytes) {
  auto cellType = MemRefType::get({}, b.getI64Type());
  Value address = b.stack(cellType), capacity = b.stack(cellType);
  KernelBuilder atEntry(b.getLoc(), OpBuilder(b.getContext()));
  atEntry.setInsertionPointAfterValue(capacity);
  memref::StoreOp::create(atEntry, atEntry.i64(-1), capacity);

  Value had = memref::LoadOp::create(b, capacity);
  auto outgrown = scf::IfOp::create(b, b.compare(arith::CmpIPredicate::sgt, bytes, had), false);
  KernelBuilder grow(outgrown.thenYield());
  Value wanted = arith::MaxSIOp::create(grow, bytes, grow.add(had, had));
  memref::StoreOp::create(grow, grow.serve(allocate, wanted), address);
  memref::StoreOp::create(grow, wanted, capacity);
  return memref::LoadOp::create(b, address);
}

struct PlaceAllocationsPass : pipec::kernel::impl::PlaceAllocationsPassBase<PlaceAllocationsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    int64_t stackBytes = 0;
    function.walk([&](memref::AllocOp alloc) {
      KernelBuilder b(alloc);
      Value bytes = buildByteCount(b, alloc);
      int64_t known = getConstantIntValue(bytes).value_or(kMaxStackTotal);
      Value buffer;
      bool isOnDevice = alloc->hasAttr(kOnDeviceAttribute);
      if (!isOnDevice && alloc.getType().hasStaticShape() && known <= kMaxStackBuffer &&
          stackBytes + known <= kMaxStackTotal && !alloc->getParentOfType<LoopLikeOpInterface>()) {
        stackBytes += known;
        buffer = b.stack(alloc.getType());
      } else {
        Service allocate = isOnDevice ? Service::DeviceAllocate : Service::Allocate;
        Value address = alloc->hasAttr(kRecycledAttribute) ? recycle(b, allocate, bytes)
                                                           : b.serve(allocate, bytes);
        buffer = b.view(address, alloc.getType(), alloc.getDynamicSizes());
      }
      alloc.replaceAllUsesWith(buffer);
      alloc.erase();
    });

    bool mustEndRow = function->hasAttr(kWritesStringsAttribute);
    function.walk([&](ServiceOp call) {
      mustEndRow |= llvm::is_contained(
          {Service::Allocate, Service::CallExtern, Service::CallBuiltin}, call.getService());
    });
    if (mustEndRow)
      KernelBuilder(function.front().getTerminator())
          .serve(Service::EndRow, function.getArgument(1));
  }
};

} // namespace
