// Keeps a loop's memory from growing with its passes.
//
//   for ... (x) { y = alloc; y[i] = f(x[i]); yield y }
//   =>  y, kept = alloc; for ... (x) { y[i] = f(x[i]); copy y to kept; yield kept }
//
// Scratch memory lasts until its row ends, so a buffer that one pass hands to the next would be new
// in each. Once it is only copied from, it can be hoisted out of the loop. Legal because
// bufferization has left no carried value an alias of another. A buffer with a `?` extent stays in
// the loop, and is marked so that each pass may take the memory of the one before.

#include "pipec/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace pipec::kernel {
#define GEN_PASS_DEF_REUSELOOPBUFFERSPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;

namespace {

/// The allocations inside `loop` that some of `buffers` may be.
SetVector<Operation *> findAllocations(ValueRange buffers, Operation *loop) {
  SetVector<Operation *> allocations;
  SetVector<Value> aliases(buffers.begin(), buffers.end());
  for (size_t next = 0; next < aliases.size(); ++next) {
    Operation *op = aliases[next].getDefiningOp();
    if (!op || !loop->isProperAncestor(op) || !isa<MemRefType>(aliases[next].getType()))
      continue;
    if (isa<memref::AllocOp>(op))
      allocations.insert(op);
    aliases.insert_range(op->getOperands());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        aliases.insert_range(block.getTerminator()->getOperands());
  }
  return allocations;
}

void shareAmongPasses(memref::AllocOp alloc, Operation *loop) {
  if (alloc.getType().hasStaticShape())
    alloc->moveBefore(loop);
  else
    alloc->setAttr(pipec::kernel::kRecycledAttribute, UnitAttr::get(alloc.getContext()));
}

void carryInOneBuffer(LoopLikeOpInterface loop, OpOperand &yielded) {
  auto type = dyn_cast<MemRefType>(yielded.get().getType());
  if (!type || findAllocations(yielded.get(), loop).empty())
    return;
  auto dense = MemRefType::get(type.getShape(), type.getElementType());
  if (!memref::CastOp::areCastCompatible(dense, type))
    return;
  ImplicitLocOpBuilder b(loop.getLoc(), yielded.getOwner());
  auto carried = memref::AllocOp::create(b, memref::getMixedSizes(b, b.getLoc(), yielded.get()),
                                         type.getElementType());
  linalg::CopyOp::create(b, yielded.get(), carried.getResult());
  yielded.set(b.createOrFold<memref::CastOp>(type, carried));
  shareAmongPasses(carried, loop);
}

/// Shares what no pass hands on.
void shareAllocations(LoopLikeOpInterface loop) {
  SetVector<Operation *> handedOn;
  for (Region &region : loop->getRegions())
    handedOn.insert_range(findAllocations(region.front().getTerminator()->getOperands(), loop));
  loop->walk([&](memref::AllocOp alloc) {
    if (alloc->getParentOfType<LoopLikeOpInterface>() == loop && !handedOn.contains(alloc))
      shareAmongPasses(alloc, loop);
  });
}

struct ReuseLoopBuffersPass : pipec::kernel::impl::ReuseLoopBuffersPassBase<ReuseLoopBuffersPass> {
  void runOnOperation() override {
    getOperation().walk([](LoopLikeOpInterface loop) {
      for (Region &region : loop->getRegions())
        for (OpOperand &yielded : region.front().getTerminator()->getOpOperands())
          carryInOneBuffer(loop, yielded);
      shareAllocations(loop);
    });
  }
};

} // namespace
