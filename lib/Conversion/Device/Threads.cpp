// Deals the passes of a parallel loop to the threads of a grid.
//
// Neighbouring threads take neighbouring elements, so that a warp's accesses coalesce. A thread
// with a tile does each op for all its elements before the next op. The accesses of one op can then
// be merged, and still come after every check that guards them.

#include "Threads.h"

#include "Buffers.h"
#include "WideAccess.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"

#include <numeric>

using namespace mlir;
using namespace pipec;
using namespace pipec::device;
using kernel::KernelBuilder;

namespace {

constexpr int64_t kMostChannels = 4;
/// Up to this many passes fill one block at most, and the launch is all their cost.
constexpr int64_t kFewPasses = kThreadsPerBlock;
/// The ops that a tile may come to, once it is written out.
constexpr int64_t kMostOps = 4096;
/// An extent that is known only at run time is still likely to be a multiple of this.
constexpr int64_t kLikelyFactor = 4;

/// Whether `index` is computed from `counter` without a read in between.
bool follows(Value index, Value counter) {
  SetVector<Value> slice;
  slice.insert(index);
  for (size_t next = 0; next < slice.size(); ++next)
    if (Operation *op = slice[next].getDefiningOp();
        op && op->getBlock() == counter.getParentBlock() && !isa<memref::LoadOp>(op))
      slice.insert_range(op->getOperands());
  return slice.contains(counter);
}

/// Adds to the tile the short axes that some buffer has innermost, as an image has its channels.
void takeChannels(Tile &tile, scf::ParallelOp grid) {
  SmallVector<Value> counters = grid.getInductionVars();
  for (size_t axis : llvm::reverse(llvm::seq(counters.size()))) {
    int64_t extent = getConstantIntValue(grid.getUpperBound()[axis]).value_or(0);
    auto isInnermostIn = [&](memref::LoadOp load) {
      return load.getIndices().size() > 1 && follows(load.getIndices().back(), counters[axis]);
    };
    bool isLast = axis == tile.runAxis && axis > 0;
    if (extent < 1 || extent * tile.getSize() > kMostChannels ||
        !(isLast ||
          (axis < tile.runAxis && llvm::any_of(grid.getOps<memref::LoadOp>(), isInnermostIn))))
      continue;
    tile.shape[axis] = extent;
    tile.runAxis -= isLast ? 1 : 0;
  }
}

void findMultiples(KernelBuilder &b, Tile &tile, scf::ParallelOp grid) {
  tile.multiples.insert(grid.getUpperBound()[tile.runAxis]);
  Value counter = grid.getInductionVars()[tile.runAxis];
  auto add = [&](auto access) {
    Value buffer = access.getMemRef();
    if (buffer.getParentBlock() == grid.getBody())
      return;
    for (auto [axis, index] : llvm::enumerate(access.getIndices()))
      if (index == counter)
        tile.multiples.insert(getExtent(b, buffer, axis));
  };
  llvm::for_each(grid.getOps<memref::LoadOp>(), add);
  llvm::for_each(grid.getOps<memref::StoreOp>(), add);
  tile.multiples.remove_if([](Value extent) { return getConstantIntValue(extent).has_value(); });
}

/// A subscript wraps around if it is negative, which a loop's counter never is.
void dropWrapping(scf::ParallelOp grid) {
  grid.walk([&](arith::SelectOp select) {
    auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::slt || !isZeroInteger(test.getRhs()))
      return;
    Value index = test.getLhs();
    while (auto cast = index.getDefiningOp<arith::IndexCastOp>()) {
      if (!cast.getType().isIndex() && !cast.getType().isInteger(64))
        return;
      index = cast.getIn();
    }
    if (llvm::is_contained(grid.getInductionVars(), index))
      select.replaceAllUsesWith(select.getFalseValue());
  });
}

/// The number of threads along each axis.
SmallVector<Value> buildGridShape(KernelBuilder &b, scf::ParallelOp grid, const Tile *tile) {
  SmallVector<Value> shape(grid.getUpperBound());
  if (tile)
    for (auto [extent, share] : llvm::zip(shape, tile->shape))
      extent = b.createOrFold<arith::DivUIOp>(extent, b.index(share));
  return shape;
}

/// Threads that take tiles are counted in 32 bits.
Value narrow(KernelBuilder &b, Value index, const Tile *tile) {
  return tile ? b.createOrFold<arith::IndexCastUIOp>(b.getI32Type(), index) : index;
}

/// For each element of a thread, the values of the loop's counters.
SmallVector<IRMapping> buildLanes(KernelBuilder &b, scf::ParallelOp grid, const Tile *tile,
                                  Value thread) {
  SmallVector<Value> place = buildGridShape(b, grid, tile);
  Value rest = thread;
  for (Value &coordinate : llvm::reverse(llvm::drop_begin(place))) {
    Value count = narrow(b, coordinate, tile);
    coordinate = b.createOrFold<arith::RemUIOp>(rest, count);
    rest = b.createOrFold<arith::DivUIOp>(rest, count);
  }
  place.front() = rest;

  SmallVector<IRMapping> lanes(tile ? tile->getSize() : 1);
  if (!tile) {
    lanes.front().map(grid.getInductionVars(), place);
    return lanes;
  }
  for (auto [axis, counter, stride] :
       llvm::enumerate(grid.getInductionVars(), computeStrides(tile->shape))) {
    int64_t share = tile->shape[axis];
    Value first = getConstantIntValue(grid.getUpperBound()[axis]) == share
                      ? b.index(0)
                      : b.multiply(arith::IndexCastUIOp::create(b, b.getIndexType(), place[axis]),
                                   b.index(share));
    auto indices =
        llvm::map_to_vector(llvm::seq(share), [&](int64_t n) { return b.add(first, b.index(n)); });
    for (auto [number, lane] : llvm::enumerate(lanes))
      lane.map(counter, indices[number / stride % share]);
  }
  return lanes;
}

SmallVector<Value> lookUp(const IRMapping &lane, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return lane.lookupOrDefault(value); });
}

/// Lanes in which `op` has the same inputs share one copy of it.
void copyForEachLane(KernelBuilder &b, Operation &op, MutableArrayRef<IRMapping> lanes) {
  SetVector<Value> used = getUsedValues(&op);
  SmallVector<std::pair<SmallVector<Value>, Operation *>> copies;
  for (IRMapping &lane : lanes) {
    SmallVector<Value> inputs = lookUp(lane, used.getArrayRef());
    auto *copy = llvm::find_if(copies, [&](const auto &known) { return known.first == inputs; });
    if (copy == copies.end())
      copies.emplace_back(inputs, b.clone(op, lane));
    else
      lane.map(op.getResults(), copy->second->getResults());
  }
}

void runInLockstep(KernelBuilder &b, Block &body, MutableArrayRef<IRMapping> lanes) {
  auto gather = [&](ValueRange values) {
    return llvm::map_to_vector(lanes, [&](const IRMapping &lane) { return lookUp(lane, values); });
  };
  for (Operation &op : body.without_terminator()) {
    auto load = dyn_cast<memref::LoadOp>(op);
    auto store = dyn_cast<memref::StoreOp>(op);
    if (load && isParameterBuffer(load.getMemRef())) {
      SmallVector<Value> values = loadWide(b, load.getMemRef(), gather(load.getIndices()));
      for (auto [lane, value] : llvm::zip(lanes, values))
        lane.map(load.getResult(), value);
    } else if (store && isParameterBuffer(store.getMemRef())) {
      auto values = llvm::map_to_vector(
          lanes, [&](const IRMapping &lane) { return lane.lookupOrDefault(store.getValue()); });
      storeWide(b, values, store.getMemRef(), gather(store.getIndices()));
    } else {
      copyForEachLane(b, op, lanes);
    }
  }
  // Those inside branches and loops stay single, but get 32-bit addresses.
  b.getInsertionBlock()->walk([](memref::LoadOp load) {
    if (!isParameterBuffer(load.getMemRef()))
      return;
    KernelBuilder at(load);
    load.replaceAllUsesWith(
        loadWide(at, load.getMemRef(), SmallVector<Value>(load.getIndices())).front());
    load.erase();
  });
}

} // namespace

std::optional<Tile> device::chooseTile(KernelBuilder &b, scf::ParallelOp grid) {
  if (getConstantIntValue(countThreads(b, grid, nullptr)).value_or(INT64_MAX) <= kFewPasses)
    return std::nullopt;
  dropWrapping(grid);
  Tile tile{SmallVector<int64_t>(grid.getNumLoops(), 1), grid.getNumLoops() - 1};
  // A pass with loops or memory of its own is work enough for a thread.
  int64_t ops = 0, stores = 0;
  bool isHeavy = false;
  grid.getBody()->walk([&](Operation *op) {
    ++ops;
    stores += isa<memref::StoreOp>(op) ? 1 : 0;
    isHeavy |= isa<LoopLikeOpInterface, memref::AllocOp>(op);
  });
  if (isHeavy || stores != 1 || ops * kMostChannels > kMostOps)
    return tile;

  takeChannels(tile, grid);
  Type scalar = (*grid.getOps<memref::StoreOp>().begin()).getValue().getType();
  int64_t bytesPerStep = kernel::getStorageBytes(scalar) *
                         llvm::product_of(ArrayRef(tile.shape).drop_front(tile.runAxis));
  int64_t length =
      std::gcd(kWidestAccess / std::gcd(kWidestAccess, bytesPerStep),
               getConstantIntValue(grid.getUpperBound()[tile.runAxis]).value_or(kLikelyFactor));
  while (length * tile.getSize() * ops > kMostOps)
    length /= 2;
  tile.shape[tile.runAxis] = length;
  if (length > 1)
    findMultiples(b, tile, grid);
  return tile;
}

Value device::countThreads(KernelBuilder &b, scf::ParallelOp grid, const Tile *tile) {
  Value count = b.index(1);
  for (Value extent : buildGridShape(b, grid, tile))
    count = b.multiply(count, extent);
  return count;
}

void device::distribute(scf::ParallelOp grid, const Tile *tile) {
  KernelBuilder b(grid);
  // A launch has smaller blocks only if it has just one.
  Value block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  Value first = b.multiply(block, b.index(kThreadsPerBlock));
  Value thread = narrow(b, b.add(first, gpu::ThreadIdOp::create(b, gpu::Dimension::x)), tile);
  Value count = narrow(b, countThreads(b, grid, tile), tile);
  Value hasWork = b.compare(arith::CmpIPredicate::ult, thread, count);
  b.setInsertionPoint(scf::IfOp::create(b, hasWork, /*withElseRegion=*/false).thenYield());
  SmallVector<IRMapping> lanes = buildLanes(b, grid, tile, thread);
  if (tile)
    runInLockstep(b, *grid.getBody(), lanes);
  else
    for (Operation &op : grid.getBody()->without_terminator())
      b.clone(op, lanes.front());
  grid.erase();
}
