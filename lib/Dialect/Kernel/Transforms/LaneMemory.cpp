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

LaneMemory::LaneMemory(LaneBuilder &b, Value memref) : b(b) {
  auto type = cast<MemRefType>(memref.getType());
  element = type.getElementType();
  stored = element.isInteger(1) ? b.getI8Type() : element;
  staticStrides = type.getStridesAndOffset().first;
  auto layout = memref::ExtractStridedMetadataOp::create(b, memref);
  strides = getValueOrCreateConstantIndexOp(b, b.getLoc(), layout.getConstifiedMixedStrides());
  flatSize = b.index(1);
  for (auto [size, stride] : llvm::zip(layout.getConstifiedMixedSizes(), strides)) {
    Value last = b.add(getValueOrCreateConstantIndexOp(b, b.getLoc(), size), b.index(-1));
    flatSize = b.add(flatSize, b.multiply(last, stride));
  }

  if (stored != element) {
    Value address = b.add(memref::ExtractAlignedPointerAsIndexOp::create(b, layout.getBaseBuffer()),
                          layout.getOffset());
    flat = b.view(b.toI64(address), MemRefType::get(ShapedType::kDynamic, stored), flatSize);
    return;
  }
  auto flatType = MemRefType::get(ShapedType::kDynamic, element,
                                  StridedLayoutAttr::get(b.getContext(), ShapedType::kDynamic, 1));
  flat = memref::ReinterpretCastOp::create(b, flatType, layout.getBaseBuffer(),
                                           OpFoldResult(layout.getOffset()), {flatSize},
                                           {b.getIndexAttr(1)});
}

Value LaneMemory::fromStored(Value vector) {
  return stored == element ? vector : b.compare(Predicate::ne, vector, b.zeros(vector.getType()));
}

SmallVector<LaneMemory::Run> LaneMemory::findRuns(Indices indices, Axes axes) const {
  // The distance between two lanes is known if they agree along each axis whose stride is not.
  SmallVector<int64_t> distances(b.count(axes));
  SmallVector<SmallVector<int64_t>> keys(distances.size());
  for (auto [index, stride] : llvm::zip(indices, staticStrides))
    for (auto [offset, distance, key] :
         llvm::zip(b.getOffsets(index.steps, axes), distances, keys)) {
      if (ShapedType::isStatic(stride))
        distance += offset * stride;
      else
        key.push_back(offset);
    }
  auto lanes = llvm::to_vector(llvm::seq(b.count(axes)));
  llvm::sort(lanes, [&](int64_t x, int64_t y) {
    return std::tie(keys[x], distances[x], x) < std::tie(keys[y], distances[y], y);
  });

  SmallVector<Run> runs;
  for (int64_t lane : lanes) {
    int64_t previous = runs.empty() ? lane : runs.back().lanes.back();
    if (runs.empty() || keys[lane] != keys[previous] ||
        distances[lane] - distances[previous] > kMaxGap)
      runs.emplace_back();
    Run &run = runs.back();
    run.lanes.push_back(lane);
    run.places.push_back(distances[lane] - distances[run.lanes.front()]);
  }
  return runs;
}

bool LaneMemory::formsRuns(Indices indices, Axes axes) const {
  return llvm::none_of(indices, std::mem_fn(&Lanes::isVector)) &&
         findRuns(indices, axes).size() <= kMaxRuns;
}

Value LaneMemory::buildPosition(Indices indices, Axes axes, int64_t lane) {
  Value position = b.index(0);
  for (auto [index, stride] : llvm::zip(indices, strides)) {
    Value offset = b.index(b.getOffsets(index.steps, axes)[lane]);
    position = b.add(position, b.multiply(b.add(index.value, offset), stride));
  }
  return position;
}

Value LaneMemory::loadRun(Value start, int64_t length, bool mayLeaveMemory) {
  VectorType type = vectorOf(length);
  if (!mayLeaveMemory)
    return vector::LoadOp::create(b, type, flat, start);

  // A masked load of bytes is slow or missing, and only a run at either end of memory needs one.
  Value inside =
      arith::AndIOp::create(b, b.compare(Predicate::sge, start, b.index(0)),
                            b.compare(Predicate::sle, start, b.add(flatSize, b.index(-length))));
  auto choice = scf::IfOp::create(b, type, inside, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(b, vector::LoadOp::create(b, type, flat, start).getResult());

  b.setInsertionPointToStart(choice.elseBlock());
  Value copy = b.stack(MemRefType::get(length, stored));
  Value zero = b.index(0);
  Value first = arith::MaxSIOp::create(b, arith::SubIOp::create(b, zero, start), zero);
  Value last =
      arith::MinSIOp::create(b, arith::SubIOp::create(b, flatSize, start), b.index(length));
  vector::StoreOp::create(b, b.zeros(type), copy, zero);
  auto loop = scf::ForOp::create(b, first, last, b.index(1));
  scf::YieldOp::create(b, vector::LoadOp::create(b, type, copy, zero).getResult());
  b.setInsertionPointToStart(loop.getBody());
  Value item = memref::LoadOp::create(b, flat, b.add(start, loop.getInductionVar()));
  memref::StoreOp::create(b, item, copy, loop.getInductionVar());
  return choice.getResult(0);
}

Value LaneMemory::loadRuns(Indices indices, Axes axes, bool isMasked) {
  Value joined;
  int64_t joinedLength = 0;
  SmallVector<int64_t> sources(b.count(axes));
  for (const Run &run : findRuns(indices, axes)) {
    for (auto [lane, place] : llvm::zip(run.lanes, run.places))
      sources[lane] = joinedLength + place;
    Value part = loadRun(buildPosition(indices, axes, run.lanes.front()), run.length(), isMasked);
    joinedLength += run.length();
    joined = joined ? vector::ShuffleOp::create(b, joined, part,
                                                llvm::to_vector(llvm::seq(joinedLength)))
                    : part;
  }
  return fromStored(b.createOrFold<vector::ShuffleOp>(joined, joined, sources));
}

/// In 32 bits, which is exact for each lane that is inside a memref of less than 2^31 elements.
Value LaneMemory::buildPositions(Indices indices, Axes axes, const Lanes &mask) {
  b.expect(b.compare(Predicate::sle, flatSize, b.index(std::numeric_limits<int32_t>::max())));
  Type i32 = b.getI32Type();
  Value zeros = b.zeros(b.getVectorType(axes, i32));
  Value positions = zeros;
  for (auto [index, stride] : llvm::zip(indices, strides))
    positions =
        b.add(positions, b.multiply(b.toVector(index, axes, i32), b.toVector({stride}, axes, i32)));
  // An idle lane reads the first element, which costs less than a branch for each lane.
  if (mask.value)
    positions = arith::SelectOp::create(b, b.toVector(mask, axes, b.getI1Type()), positions, zeros);
  return positions;
}

/// Reads all channels of a pixel as one integer. Null unless the lanes are whole, small pixels.
Value LaneMemory::gatherPixels(Indices indices, Axes axes, const Lanes &mask) {
  const Lanes &channel = indices.back();
  Axes pixelAxes = mask.axes;
  for (const Lanes &index : indices.drop_back())
    pixelAxes |= index.axes;
  int64_t channels = b.count(channel.axes);
  auto length = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(channels));
  int64_t bits = 8 * getStorageBytes(stored);
  if (channel.isVector() || channels == 1 || (channel.axes & pixelAxes) != 0 ||
      staticStrides.back() != 1 || length * bits > 64 ||
      !llvm::equal(b.getOffsets(channel.steps, channel.axes), llvm::seq(channels)))
    return {};

  SmallVector<Lanes> first(indices);
  first.back() = {channel.value};
  Value positions = buildPositions(first, pixelAxes, mask), starts = positions;
  // A load that would pass the end of memory starts earlier, and is shifted back.
  b.expect(b.compare(Predicate::sge, flatSize, b.index(length)));
  if (length > channels)
    starts = arith::MinSIOp::create(
        b, positions, b.toVector({b.add(flatSize, b.index(-length))}, pixelAxes, b.getI32Type()));
  Type word = b.getIntegerType(length * bits);
  SmallVector<Value> pixels;
  for (int64_t lane : llvm::seq(b.count(pixelAxes))) {
    Value start = arith::IndexCastUIOp::create(b, b.getIndexType(),
                                               vector::ExtractOp::create(b, starts, lane));
    Value pixel =
        vector::BitCastOp::create(b, VectorType::get(1, word), loadRun(start, length, false));
    pixels.push_back(vector::ExtractOp::create(b, pixel, 0));
  }
  Value words = vector::FromElementsOp::create(b, b.getVectorType(pixelAxes, word), pixels);
  Value shifts = b.multiply(b.createOrFold<arith::SubIOp>(positions, starts),
                            b.splat(b.integer(b.getI32Type(), bits), pixelAxes));
  words = b.createOrFold<arith::ShRUIOp>(words, b.castIntegers(shifts, word));

  Value elements = vector::BitCastOp::create(b, vectorOf(b.count(pixelAxes) * length), words);
  SmallVector<int64_t> sources = b.project(axes, channel.axes);
  for (auto [source, pixel] : llvm::zip(sources, b.project(axes, pixelAxes)))
    source += pixel * length;
  return vector::ShuffleOp::create(b, elements, elements, sources);
}

Value LaneMemory::gather(Indices indices, Axes axes, const Lanes &mask) {
  if (Value pixels = gatherPixels(indices, axes, mask))
    return fromStored(pixels);
  VectorType type = vectorOf(b.count(axes));
  Value positions = buildPositions(indices, axes, mask);
  Value all = b.splat(b.integer(b.getI1Type(), 1), axes);
  return fromStored(
      vector::GatherOp::create(b, type, flat, b.index(0), positions, all, b.zeros(type)));
}

bool LaneMemory::store(Indices indices, Value vector) {
  Axes axes = b.getAllAxes();
  SmallVector<Run> runs = findRuns(indices, axes);
  auto isDense = [](const Run &run) { return llvm::equal(run.places, llvm::seq(run.length())); };
  if (llvm::any_of(indices, std::mem_fn(&Lanes::isVector)) || !llvm::all_of(runs, isDense))
    return false;
  if (stored != element)
    vector = arith::ExtUIOp::create(b, vectorOf(b.count(axes)), vector);
  for (const Run &run : runs)
    vector::StoreOp::create(b, b.createOrFold<vector::ShuffleOp>(vector, vector, run.lanes), flat,
                            buildPosition(indices, axes, run.lanes.front()));
  return true;
}
