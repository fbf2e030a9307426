// Loads and stores for all lanes of a vector.

#include "LaneMemory.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace pipec::kernel;
using Predicate = arith::CmpIPredicate;

/// One load covers neighbours this far apart, and a shuffle drops what lies between them.
static constexpr int64_t kMaxGap = 4;
/// With more runs than this, a gather is as fast.
static constexpr size_t kMaxRuns = 4;

LaneMemory::LaneMemory(KernelBuilder &b, Value memref, ArrayRef<Lanes> indices, int64_t count)
    : b(b), indices(indices), count(count) {
  auto type = cast<MemRefType>(memref.getType());
  staticStrides = type.getStridesAndOffset().first;
  auto layout = memref::ExtractStridedMetadataOp::create(b, memref);
  strides = getValueOrCreateConstantIndexOp(b, b.getLoc(), layout.getConstifiedMixedStrides());
  flatSize = b.index(1);
  for (auto [size, stride] : llvm::zip(layout.getSizes(), strides))
    flatSize = b.add(flatSize, b.multiply(b.add(size, b.index(-1)), stride));

  auto flatType = MemRefType::get(ShapedType::kDynamic, type.getElementType(),
                                  StridedLayoutAttr::get(b.getContext(), ShapedType::kDynamic, 1));
  flat = memref::ReinterpretCastOp::create(b, flatType, layout.getBaseBuffer(),
                                           OpFoldResult(layout.getOffset()), {flatSize},
                                           {b.getIndexAttr(1)});
  if (llvm::none_of(indices, std::mem_fn(&Lanes::isVector)))
    findRuns();
}

int64_t LaneMemory::staticOffset(int64_t lane) const {
  int64_t offset = 0;
  for (auto [index, stride] : llvm::zip(indices, staticStrides))
    if (ShapedType::isStatic(stride))
      offset += index.offset(lane) * stride;
  return offset;
}

void LaneMemory::findRuns() {
  // The distance between two lanes is known if they agree along each axis whose stride is not.
  std::map<SmallVector<int64_t>, SmallVector<int64_t>> groups;
  for (int64_t lane : llvm::seq(count)) {
    SmallVector<int64_t> key;
    for (auto [index, stride] : llvm::zip(indices, staticStrides))
      key.push_back(ShapedType::isDynamic(stride) ? index.offset(lane) : 0);
    groups[key].push_back(lane);
  }
  for (SmallVector<int64_t> &lanes : llvm::make_second_range(groups)) {
    llvm::sort(lanes, [&](int64_t x, int64_t y) { return staticOffset(x) < staticOffset(y); });
    runs.emplace_back();
    for (int64_t lane : lanes) {
      if (!runs.back().lanes.empty() &&
          staticOffset(lane) - staticOffset(runs.back().lanes.back()) > kMaxGap)
        runs.emplace_back();
      Run &run = runs.back();
      run.lanes.push_back(lane);
      run.length = staticOffset(lane) - staticOffset(run.lanes.front()) + 1;
    }
  }
}

Value LaneMemory::buildPosition(int64_t lane) {
  Value position = b.index(0);
  for (auto [index, stride] : llvm::zip(indices, strides))
    position = b.add(position, b.multiply(b.add(index.value, b.index(index.offset(lane))), stride));
  return position;
}

VectorType LaneMemory::vectorOf(int64_t length) const {
  return VectorType::get(length, cast<MemRefType>(flat.getType()).getElementType());
}

Value LaneMemory::loadRun(const Run &run, bool mayLeaveMemory) {
  Value start = buildPosition(run.lanes.front());
  VectorType type = vectorOf(run.length);
  if (!mayLeaveMemory)
    return vector::LoadOp::create(b, type, flat, start);

  // A masked load of bytes is slow or missing, and only a run at either end of memory needs one.
  Value inside = arith::AndIOp::create(
      b, b.compare(Predicate::sge, start, b.index(0)),
      b.compare(Predicate::sle, start, b.add(flatSize, b.index(-run.length))));
  auto choice = scf::IfOp::create(b, type, inside, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(b, vector::LoadOp::create(b, type, flat, start).getResult());

  b.setInsertionPointToStart(choice.elseBlock());
  Value copy = b.stack(MemRefType::get(run.length, type.getElementType()));
  Value zero = b.index(0);
  Value first = arith::MaxSIOp::create(b, arith::SubIOp::create(b, zero, start), zero);
  Value last =
      arith::MinSIOp::create(b, arith::SubIOp::create(b, flatSize, start), b.index(run.length));
  vector::StoreOp::create(b, arith::ConstantOp::create(b, b.getZeroAttr(type)), copy, zero);
  auto loop = scf::ForOp::create(b, first, last, b.index(1));
  scf::YieldOp::create(b, vector::LoadOp::create(b, type, copy, zero).getResult());
  b.setInsertionPointToStart(loop.getBody());
  Value element = memref::LoadOp::create(b, flat, b.add(start, loop.getInductionVar()));
  memref::StoreOp::create(b, element, copy, loop.getInductionVar());
  return choice.getResult(0);
}

Value LaneMemory::gather(Value mask) {
  Value zeros = buildSplat(b, b.index(0), count);
  Value positions = zeros;
  for (auto [index, stride] : llvm::zip(indices, strides))
    positions =
        b.add(positions, b.multiply(index.toVector(b, count), buildSplat(b, stride, count)));
  // An idle lane reads the first element, which costs less than a branch for each lane.
  if (mask)
    positions = arith::SelectOp::create(b, mask, positions, zeros);
  Value all = buildSplat(b, arith::ConstantIntOp::create(b, 1, 1), count);
  return vector::GatherOp::create(b, vectorOf(count), flat, b.index(0), positions, all,
                                  arith::ConstantOp::create(b, b.getZeroAttr(vectorOf(count))));
}

Value LaneMemory::load(Value mask) {
  if (runs.empty() || runs.size() > kMaxRuns)
    return gather(mask);

  Value joined;
  int64_t joinedLength = 0;
  SmallVector<int64_t> sources(count);
  for (const Run &run : runs) {
    for (int64_t lane : run.lanes)
      sources[lane] = joinedLength + staticOffset(lane) - staticOffset(run.lanes.front());
    Value part = loadRun(run, /*mayLeaveMemory=*/mask != nullptr);
    joinedLength += run.length;
    joined = joined ? vector::ShuffleOp::create(b, joined, part,
                                                llvm::to_vector(llvm::seq(joinedLength)))
                    : part;
  }
  return b.createOrFold<vector::ShuffleOp>(joined, joined, sources);
}

bool LaneMemory::isStorable() const {
  return !runs.empty() && llvm::all_of(runs, [](const Run &run) {
    return run.length == static_cast<int64_t>(run.lanes.size());
  });
}

void LaneMemory::store(Value vector) {
  for (const Run &run : runs)
    vector::StoreOp::create(b, b.createOrFold<vector::ShuffleOp>(vector, vector, run.lanes), flat,
                            buildPosition(run.lanes.front()));
}
