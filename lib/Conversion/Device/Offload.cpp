// Moves the loops of each launcher into GPU kernels, and launches them.
//
//   m = max of x;  parallel i { y[i] = x[i] / m }   =>   launch ... { cell = max of x }
//                                                        launch     { y[i] = x[i] / cell }
//
// Each run of device ops that are not grids becomes a loop of one pass. Its scalars stay on the
// device, in cells, and the host reads back only those that it needs itself.

#include "Buffers.h"
#include "Launch.h"
#include "Placement.h"
#include "Reductions.h"

#include "pipec/Conversion/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/CSE.h"

namespace pipec {
#define GEN_PASS_DEF_OFFLOADPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;
using namespace pipec::device;
using kernel::KernelBuilder;

namespace {

/// A loop or a branch that works in place hands its buffer on. Uses that buffer instead.
void forwardBuffers(Operation *op) {
  auto forward = [](Value buffer, ValueRange copies) {
    if (isa<MemRefType>(buffer.getType()))
      for (Value copy : copies)
        copy.replaceAllUsesWith(buffer);
  };
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (auto [first, carried, next, last] : llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(),
                                                       loop.getYieldedValues(), loop.getResults()))
      if (next == carried || next == first)
        forward(first, {carried, last});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    for (auto [first, tested, passed, carried, next, last] :
         llvm::zip(loop.getInits(), loop.getBeforeArguments(), loop.getConditionOp().getArgs(),
                   loop.getAfterArguments(), loop.getYieldOp().getOperands(), loop.getResults()))
      if (passed == tested && next == carried)
        forward(first, {tested, carried, last});
  } else if (auto branch = dyn_cast<scf::IfOp>(op); branch && branch.getNumResults() > 0) {
    for (auto [one, other, result] : llvm::zip(branch.thenYield().getOperands(),
                                               branch.elseYield().getOperands(), op->getResults()))
      if (one == other)
        forward(one, result);
  }
}

/// Takes questions to the runtime, and constant tables, out of the loops and branches around them.
void hoistFromRegions(Operation *op) {
  if (!isPure(op) ||
      !(isa<kernel::KernelDialect>(op->getDialect()) || isa<memref::GetGlobalOp>(op)))
    return;
  auto isOutside = [&](Value operand) {
    return operand.getParentRegion() != op->getParentRegion();
  };
  while (!isa<func::FuncOp>(op->getParentOp()) && llvm::all_of(op->getOperands(), isOutside))
    op->moveBefore(op->getParentOp());
}

void simplify(func::FuncOp launcher) {
  launcher.walk(forwardBuffers);
  launcher.walk([](Operation *op) {
    if (isa<memref::LoadOp, memref::StoreOp>(op))
      std::ignore = memref::foldMemRefCast(op);
    if (auto dim = dyn_cast<memref::DimOp>(op); dim && dim.getConstantIndex()) {
      KernelBuilder b(dim);
      dim.replaceAllUsesWith(getExtent(b, dim.getSource(), *dim.getConstantIndex()));
      return dim.erase();
    }
    hoistFromRegions(op);
  });
  IRRewriter rewriter(launcher.getContext());
  DominanceInfo dominance(launcher);
  eliminateCommonSubExpressions(rewriter, dominance, launcher);
}

void shareReductions(func::FuncOp launcher) {
  Placement placement(launcher);
  auto grids = llvm::filter_to_vector(placement.getDeviceOps(),
                                      [&](Operation *op) { return placement.isGrid(op); });
  for (Operation *op : placement.getDeviceOps())
    if (auto loop = dyn_cast<scf::ForOp>(op))
      splitReduction(loop);
  for (Operation *grid : grids)
    splitReductions(cast<scf::ParallelOp>(grid));
}

/// Reports work that only the host can do, but that would need device memory piece by piece.
WalkResult checkHostOp(Operation *op, const Placement &placement) {
  auto refuse = [&](StringRef what) {
    return emitError(op->getLoc())
           << what << " cannot run on the GPU; move it to a map before 'to_device'";
  };
  auto isOnDevice = [&](Value value) {
    return isa<MemRefType>(value.getType()) && placement.isOnDevice(value);
  };
  if (isa<kernel::ServiceOp>(op) && llvm::any_of(op->getOperands(), isOnDevice))
    return refuse("this function of the runtime");
  if (llvm::none_of(op->getOperandTypes(),
                    [](Type type) { return isa<StringType>(getElementTypeOrSelf(type)); }))
    return WalkResult::advance();
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  if (loop && placement.touchesDevice(loop))
    return refuse("a loop over strings");
  return WalkResult::advance();
}

/// Makes sequential loops of a parallel one that the host keeps.
void runInOrder(scf::ParallelOp loop) {
  OpBuilder builder(loop);
  scf::LoopNest nest = scf::buildLoopNest(builder, loop.getLoc(), loop.getLowerBound(),
                                          loop.getUpperBound(), loop.getStep());
  IRRewriter rewriter(builder);
  rewriter.eraseOp(loop.getBody()->getTerminator());
  rewriter.inlineBlockBefore(
      loop.getBody(), nest.loops.back().getBody()->getTerminator(),
      llvm::map_to_vector(nest.loops, [](scf::ForOp each) { return each.getInductionVar(); }));
  loop.erase();
}

class Offloader {
public:
  explicit Offloader(func::FuncOp launcher) : launcher(launcher), placement(launcher) {}

  /// `followsFault` says whether a kernel so far can fail, be it that of an earlier map.
  LogicalResult run(gpu::GPUModuleOp kernels, bool tile, bool &followsFault) {
    if (launcher.walk([&](Operation *op) { return checkHostOp(op, placement); }).wasInterrupted())
      return failure();
    launcher.walk([&](Operation *op) {
      for (Value value : op->getOperands())
        if (isa<MemRefType>(value.getType()) && placement.isOnDevice(value))
          deviceBuffers.insert(value);
    });
    formGrids(launcher.front());
    for (auto [scalar, cell] : cells)
      readFromCell(scalar, cell);
    placeBuffers();

    // After a fault, memory may hold anything. So a kernel that can follow one first looks for it.
    bool anyCanFault = llvm::any_of(grids, canFault);
    for (auto [number, grid] : llvm::enumerate(grids)) {
      bool repeats = static_cast<bool>(grid->getParentOfType<LoopLikeOpInterface>());
      LaunchOptions options{tile, followsFault || (repeats && anyCanFault)};
      followsFault |= canFault(grid);
      launch(grid, kernels, deviceBuffers, options);
    }
    launcher.walk(runInOrder);
    return success();
  }

private:
  static bool canFault(scf::ParallelOp grid) {
    return grid.walk([](kernel::AssertOp) { return WalkResult::interrupt(); }).wasInterrupted();
  }

  void formGrids(Block &block) {
    SetVector<Operation *> run;
    auto isFromRun = [&](Value value) { return run.contains(value.getDefiningOp()); };
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      bool isDeviceOp = placement.getDeviceOps().contains(op);
      bool isGrid = isDeviceOp && placement.isGrid(op);
      if (isDeviceOp && !isGrid) {
        run.insert(op);
        continue;
      }
      // The run may sink past host work that neither needs it nor changes what it reads.
      bool isPassable = !isDeviceOp && !op->hasTrait<OpTrait::IsTerminator>() &&
                        op->getNumRegions() == 0 && !isa<memref::StoreOp, kernel::ServiceOp>(op) &&
                        llvm::none_of(op->getOperands(), isFromRun);
      if (!isPassable && !run.empty())
        giveToOneThread(run.takeVector());
      if (isGrid)
        grids.insert(cast<scf::ParallelOp>(op));
      else
        for (Region &region : op->getRegions())
          for (Block &nested : region)
            formGrids(nested);
    }
  }

  void giveToOneThread(ArrayRef<Operation *> run) {
    KernelBuilder b(run.back());
    Value zero = b.index(0), one = b.index(1);
    auto grid = scf::ParallelOp::create(b, zero, one, one);
    grids.insert(grid);
    for (Operation *op : run)
      op->moveBefore(grid.getBody()->getTerminator());
    b.setInsertionPoint(grid.getBody()->getTerminator());
    for (Operation *op : run)
      for (Value scalar : op->getResults()) {
        if (llvm::all_of(scalar.getUsers(),
                         [&](Operation *user) { return grid->isAncestor(user); }))
          continue;
        OpBuilder atEntry = OpBuilder::atBlockBegin(&launcher.front());
        auto cell =
            memref::AllocOp::create(atEntry, op->getLoc(), MemRefType::get({}, scalar.getType()));
        deviceBuffers.insert(cell);
        memref::StoreOp::create(b, scalar, cell);
        cells.emplace_back(scalar, cell);
      }
  }

  scf::ParallelOp findGridAround(Operation *op) const {
    auto loop = op->getParentOfType<scf::ParallelOp>();
    while (loop && !grids.contains(loop))
      loop = loop->getParentOfType<scf::ParallelOp>();
    return loop;
  }

  void readFromCell(Value scalar, Value cell) {
    scf::ParallelOp source = findGridAround(scalar.getDefiningOp());
    DenseMap<Operation *, Value> copies;
    for (OpOperand &use : llvm::make_early_inc_range(scalar.getUses())) {
      scf::ParallelOp grid = findGridAround(use.getOwner());
      if (grid == source)
        continue;
      Value &copy = copies[grid];
      if (!copy && grid) {
        KernelBuilder b(&grid.getBody()->front());
        copy = memref::LoadOp::create(b, cell);
      } else if (!copy) {
        KernelBuilder b(source->getNextNode());
        copy = readBack(b, cell);
      }
      use.set(copy);
    }
  }

  void placeBuffers() {
    SmallVector<Operation *> sources;
    launcher.walk([&](Operation *op) {
      if (isa<memref::AllocOp, memref::GetGlobalOp, kernel::ViewOp>(op) && !findGridAround(op) &&
          deviceBuffers.contains(op->getResult(0)) && !op->hasAttr(kernel::kOnDeviceAttribute))
        sources.push_back(op);
    });
    for (Operation *source : sources) {
      KernelBuilder b(source);
      if (isa<memref::AllocOp>(source)) {
        source->setAttr(kernel::kOnDeviceAttribute, b.getUnitAttr());
        continue;
      }
      // A constant or a parameter that shares a variable with a tensor of the device.
      Value copy = upload(b, b.clone(*source)->getResult(0), /*recycled=*/false);
      deviceBuffers.insert(copy);
      source->getResult(0).replaceAllUsesWith(copy);
    }
  }

  func::FuncOp launcher;
  Placement placement;
  DenseSet<Value> deviceBuffers;
  SetVector<scf::ParallelOp> grids;
  SmallVector<std::pair<Value, Value>> cells;
};

struct OffloadPass : pipec::impl::OffloadPassBase<OffloadPass> {
  using Base::Base;

  void runOnOperation() override {
    gpu::GPUModuleOp kernels;
    // Launchers stand in the order of their maps.
    bool followsFault = false;
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (!function->hasAttr(kernel::kLauncherAttribute))
        continue;
      if (!kernels) {
        OpBuilder builder = OpBuilder::atBlockBegin(getOperation().getBody());
        kernels = gpu::GPUModuleOp::create(builder, function.getLoc(), "device");
      }
      simplify(function);
      if (tile)
        shareReductions(function);
      if (failed(Offloader(function).run(kernels, tile, followsFault)))
        return signalPassFailure();
    }
  }
};

} // namespace
