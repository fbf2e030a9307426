// Which buffers of a launcher are in device memory, and which of its ops run there.

#include "Placement.h"

#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec;
using namespace pipec::device;

/// A shape, a box or a mean for each channel is not worth a launch.
static constexpr int64_t kMaxSmallElements = 64;
/// What a thread may keep in memory of its own.
static constexpr int64_t kMaxPrivateElements = 1024;

static bool isBuffer(Value value) { return isa<MemRefType>(value.getType()); }

static bool holdsNumbers(Type type) { return getElementTypeOrSelf(type).isIntOrIndexOrFloat(); }

static bool hasAtMost(memref::AllocOp alloc, int64_t elements) {
  return alloc.getType().hasStaticShape() && alloc.getType().getNumElements() <= elements;
}

static bool isShort(scf::ParallelOp loop) {
  int64_t passes = 1;
  for (Value extent : loop.getUpperBound())
    if (passes *= getConstantIntValue(extent).value_or(kMaxSmallElements + 1);
        passes > kMaxSmallElements)
      return false;
  return true;
}

static Value getAccessedBuffer(Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return load.getMemRef();
  auto store = dyn_cast<memref::StoreOp>(op);
  return store ? Value(store.getMemRef()) : Value();
}

Placement::Placement(func::FuncOp launcher) {
  launcher.walk([&](Operation *op) { findAliases(op); });
  launcher.walk([&](Operation *op) {
    auto alloc = dyn_cast<memref::AllocOp>(op);
    if (op->hasAttr(kernel::kOnDeviceAttribute) ||
        (alloc && holdsNumbers(alloc.getType()) && !hasAtMost(alloc, kMaxSmallElements)))
      onDevice.insert(leaderOf(op->getResult(0)));
  });
  // What the device writes moves there, and its readers follow in the next round.
  for (size_t known = -1; std::exchange(known, onDevice.size()) != onDevice.size();) {
    deviceOps.clear();
    place(launcher.front());
  }
}

void Placement::findAliases(Operation *op) {
  auto join = [&](ValueRange these, ValueRange those) {
    for (auto [one, other] : llvm::zip(these, those))
      if (isBuffer(one))
        aliases.unionSets(one, other);
  };
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    join(loop.getResults(), loop.getInitArgs());
    join(loop.getResults(), loop.getRegionIterArgs());
    join(loop.getResults(), loop.getYieldedValues());
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    join(loop.getBeforeArguments(), loop.getInits());
    join(loop.getBeforeArguments(), loop.getYieldOp().getOperands());
    join(loop.getResults(), loop.getAfterArguments());
    join(loop.getResults(), loop.getConditionOp().getArgs());
  } else if (isa<scf::IfOp>(op)) {
    for (Region &branch : op->getRegions())
      if (!branch.empty())
        join(op->getResults(), branch.front().getTerminator()->getOperands());
  } else {
    for (Value result : llvm::make_filter_range(op->getResults(), isBuffer)) {
      aliases.insert(result);
      for (Value operand : op->getOperands())
        join(operand, result);
    }
  }
}

/// False for the cells of a scalar result, which belong to the runtime.
bool Placement::canMove(Value buffer) const {
  return llvm::any_of(aliases.members(buffer),
                      [](Value alias) { return alias.getDefiningOp<memref::AllocOp>(); });
}

bool Placement::touchesDevice(Operation *op) const {
  auto isDeviceScalar = [&](Value value) { return deviceOps.contains(value.getDefiningOp()); };
  auto check = [&](Operation *inner) {
    Value buffer = getAccessedBuffer(inner);
    return (buffer && isOnDevice(buffer)) || llvm::any_of(inner->getOperands(), isDeviceScalar)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(check).wasInterrupted();
}

bool Placement::isGrid(Operation *op) const {
  auto loop = dyn_cast<scf::ParallelOp>(op);
  if (!loop || !llvm::all_of(loop.getLowerBound(), isZeroInteger) ||
      !llvm::all_of(loop.getStep(), isOneInteger))
    return false;
  auto isShared = [&](Value alias) {
    return !loop.getRegion().isAncestor(alias.getParentRegion());
  };
  bool isIndependent = true;
  loop.walk([&](memref::StoreOp store) {
    if (llvm::any_of(aliases.members(store.getMemRef()), isShared))
      isIndependent &= store->getNextNode() == loop.getBody()->getTerminator() &&
                       llvm::equal(store.getIndices(), loop.getInductionVars());
  });
  return isIndependent;
}

bool Placement::canRunOnDevice(Operation *op) const {
  if (op->hasTrait<OpTrait::IsTerminator>() || isa<memref::AllocOp>(op) ||
      llvm::any_of(op->getResults(),
                   [](Value result) { return isBuffer(result) && !result.use_empty(); }))
    return false;
  auto canRun = [&](Operation *inner) {
    if (isa<kernel::AssertOp>(inner))
      return true;
    if (!llvm::all_of(inner->getOperandTypes(), holdsNumbers) ||
        !llvm::all_of(inner->getResultTypes(), holdsNumbers))
      return false;
    if (auto alloc = dyn_cast<memref::AllocOp>(inner))
      return hasAtMost(alloc, kMaxPrivateElements);
    if (auto store = dyn_cast<memref::StoreOp>(inner))
      return isOnDevice(store.getMemRef()) || canMove(store.getMemRef());
    // A long loop inside a loop or a branch gets a grid of its own, from the host.
    if (auto loop = dyn_cast<scf::ParallelOp>(inner))
      return isa<scf::ParallelOp>(op) || isShort(loop);
    return isa<arith::ArithDialect, math::MathDialect, memref::MemRefDialect, scf::SCFDialect>(
        inner->getDialect());
  };
  auto check = [&](Operation *inner) {
    return canRun(inner) ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !op->walk(check).wasInterrupted();
}

void Placement::place(Block &block) {
  for (Operation &op : block) {
    if (!touchesDevice(&op))
      continue;
    if (canRunOnDevice(&op)) {
      deviceOps.insert(&op);
      op.walk([&](memref::StoreOp store) { onDevice.insert(leaderOf(store.getMemRef())); });
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        place(nested);
  }
}
