// Replaces a parallel loop with GPU kernels and the call that launches one.
//
// The plain kernel serves any shape. The tiled one assumes 32-bit indices, aligned buffers and
// extents that its tiles divide, and the launcher tests that before it chooses.

#include "Launch.h"

#include "Buffers.h"
#include "Threads.h"

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Numerals.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace pipec;
using namespace pipec::device;
using kernel::KernelBuilder;
using Predicate = arith::CmpIPredicate;

namespace {

/// A host buffer of up to this many elements is passed in a kernel's parameters.
constexpr int64_t kMostByValue = 16;
/// A kernel has 4 KiB of parameters. Past this many words, they are uploaded as one block.
constexpr size_t kMostParameters = 500;

using Layouts = llvm::MapVector<Value, Layout>;

bool isPassedByValue(MemRefType type) {
  return type.hasStaticShape() && type.getLayout().isIdentity() &&
         type.getNumElements() <= kMostByValue;
}

Value toWord(KernelBuilder &b, Value scalar) {
  if (auto real = dyn_cast<FloatType>(scalar.getType()))
    scalar = arith::BitcastOp::create(b, b.getIntegerType(real.getWidth()), scalar);
  scalar = b.toI64(scalar);
  return scalar.getType().isInteger(64) ? scalar
                                        : arith::ExtUIOp::create(b, b.getI64Type(), scalar);
}

Value fromWord(KernelBuilder &b, Value word, Type type) {
  if (type.isIndex())
    return b.toIndex(word);
  if (unsigned width = type.getIntOrFloatBitWidth(); width < 64)
    word = arith::TruncIOp::create(b, b.getIntegerType(width), word);
  return b.createOrFold<arith::BitcastOp>(type, word);
}

/// Writes one kernel, and on the host its launch.
class KernelWriter {
public:
  KernelWriter(KernelBuilder &host, gpu::GPUModuleOp kernels, const Layouts &layouts,
               const Tile *tile)
      : host(host), b(host.getLoc(), OpBuilder::atBlockEnd(kernels.getBody())), kernels(kernels),
        layouts(layouts), tile(tile) {
    auto earlier = kernels.getOps<gpu::GPUFuncOp>();
    std::string name = (tile ? "tiled" : "plain") + std::to_string(llvm::range_size(earlier));
    function = gpu::GPUFuncOp::create(b, name, b.getFunctionType(host.call().getType(), {}));
    function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
    function.setKnownBlockSize(ArrayRef<int32_t>{kThreadsPerBlock, 1, 1});
    b.setInsertionPointToStart(&function.front());
    copies.map(host.call(), b.call());
  }

  void write(scf::ParallelOp grid, Value threads, bool followsFault) {
    if (followsFault)
      kernel::AssertOp::create(b, b.call(), kernel::UnfaultedOp::create(b, b.call()), StringAttr(),
                               ValueRange());
    for (Value value : getUsedValues(grid))
      pass(value);
    auto copy = cast<scf::ParallelOp>(b.clone(*grid, copies));
    gpu::ReturnOp::create(b);
    copy.walk([](memref::AllocOp alloc) {
      alloc.replaceAllUsesWith(KernelBuilder(alloc).stack(alloc.getType()));
      alloc.erase();
    });
    distribute(copy, tile);

    Value block = packWords();
    if (words.size() > kMostParameters) {
      words = {Layout(host, upload(host, block, /*recycled=*/true)).address};
      readWordsFromMemory();
      block = packWords();
    }
    function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
    Value entry = StringOp::create(host, function.getName());
    Value size = host.index(kThreadsPerBlock);
    Value blocks = host.createOrFold<arith::DivUIOp>(
        host.add(threads, host.index(kThreadsPerBlock - 1)), size);
    host.serve(kernel::Service::Launch,
               {kernel::UnpackStringOp::create(host, entry).getAddress(), blocks,
                host.createOrFold<arith::MinUIOp>(threads, size), block, host.i64(words.size())});
  }

private:
  Value packWords() {
    Value block = host.stack(MemRefType::get(words.size(), host.getI64Type()));
    for (auto [place, word] : llvm::enumerate(words))
      memref::StoreOp::create(host, word, block, host.index(place));
    return block;
  }

  void readWordsFromMemory() {
    Block &body = function.front();
    unsigned count = body.getNumArguments() - 1;
    b.setInsertionPointToStart(&body);
    Value block = b.view(body.addArgument(b.getI64Type(), b.getLoc()),
                         MemRefType::get(count, b.getI64Type()));
    for (unsigned place : llvm::seq(count))
      body.getArgument(1 + place).replaceAllUsesWith(
          memref::LoadOp::create(b, block, b.index(place)));
    body.eraseArguments(1, count);
  }

  /// The kernel's copy of a value of the host.
  Value pass(Value value) {
    if (Value copy = copies.lookupOrNull(value))
      return copy;
    Value copy = isa<MemRefType>(value.getType()) ? passBuffer(value) : passScalar(value);
    copies.map(value, copy);
    return copy;
  }

  Value passScalar(Value scalar) {
    if (matchPattern(scalar, m_Constant()))
      return b.clone(*scalar.getDefiningOp())->getResult(0);
    words.push_back(toWord(host, scalar));
    Value word = function.front().addArgument(b.getI64Type(), b.getLoc());
    Value copy = fromWord(b, word, scalar.getType());
    if (!tile || !tile->multiples.contains(scalar))
      return copy;
    // Changes nothing, but lets the alignment of addresses be seen.
    Value factor = b.index(tile->getRunLength());
    return b.multiply(arith::DivUIOp::create(b, copy, factor), factor);
  }

  Value passBuffer(Value buffer) {
    if (const auto *found = layouts.find(buffer); found != layouts.end()) {
      Layout layout = found->second;
      layout.address = pass(layout.address);
      layout.offset = pass(layout.offset);
      for (Value &size : layout.sizes)
        size = pass(size);
      if (!layout.type.getLayout().isIdentity())
        for (Value &stride : layout.strides)
          stride = pass(stride);
      layout.deriveStrides(b);
      return layout.buildBuffer(b);
    }
    if (auto constant = buffer.getDefiningOp<memref::GetGlobalOp>()) {
      if (!kernels.lookupSymbol(constant.getName()))
        kernels.getBody()->push_front(
            SymbolTable::lookupNearestSymbolFrom(constant, constant.getNameAttr())->clone());
      return b.clone(*constant)->getResult(0);
    }
    auto type = cast<MemRefType>(buffer.getType());
    Value copy = b.stack(type);
    for (int64_t place : llvm::seq(type.getNumElements())) {
      auto indices = [&](KernelBuilder &at) {
        return llvm::map_to_vector(delinearize(place, computeStrides(type.getShape())),
                                   [&](int64_t index) { return at.index(index); });
      };
      Value element = passScalar(memref::LoadOp::create(host, buffer, indices(host)));
      memref::StoreOp::create(b, element, copy, indices(b));
    }
    return copy;
  }

  KernelBuilder &host;
  KernelBuilder b;
  gpu::GPUModuleOp kernels;
  const Layouts &layouts;
  const Tile *tile;
  gpu::GPUFuncOp function;
  IRMapping copies;
  SmallVector<Value> words;
};

/// Whether all that the tiled kernel assumes holds.
Value buildFits(KernelBuilder &b, Value passes, const Tile &tile, const Layouts &layouts) {
  Value fits = b.compare(Predicate::ule, passes, b.index(INT32_MAX));
  auto need = [&](Value condition) { fits = b.createOrFold<arith::AndIOp>(fits, condition); };
  auto needMultiple = [&](Value index, int64_t factor) {
    Value rest = b.createOrFold<arith::RemUIOp>(index, b.index(factor));
    need(b.compare(Predicate::eq, rest, b.index(0)));
  };
  for (const Layout &layout : llvm::make_second_range(layouts)) {
    need(b.compare(Predicate::ule, layout.buildSpan(b), b.index(INT32_MAX)));
    if (tile.getSize() > 1)
      needMultiple(b.toIndex(layout.address), kWidestAccess);
  }
  for (Value extent : tile.multiples)
    needMultiple(extent, tile.getRunLength());
  return fits;
}

} // namespace

void device::launch(scf::ParallelOp grid, gpu::GPUModuleOp kernels,
                    const DenseSet<Value> &deviceBuffers, LaunchOptions options) {
  KernelBuilder b(grid);
  Value threads = countThreads(b, grid, nullptr);
  auto unlessEmpty =
      scf::IfOp::create(b, b.compare(Predicate::ne, threads, b.index(0)), /*withElseRegion=*/false);
  b.setInsertionPoint(unlessEmpty.thenYield());

  Layouts layouts;
  for (Value value : getUsedValues(grid)) {
    auto type = dyn_cast<MemRefType>(value.getType());
    if (type && deviceBuffers.contains(value))
      layouts.try_emplace(value, b, value);
    else if (type && !value.getDefiningOp<memref::GetGlobalOp>() && !isPassedByValue(type))
      layouts.try_emplace(value, b, upload(b, value, /*recycled=*/true));
  }

  std::optional<Tile> tile = options.tile ? chooseTile(b, grid) : std::nullopt;
  if (tile) {
    auto choice =
        scf::IfOp::create(b, buildFits(b, threads, *tile, layouts), /*withElseRegion=*/true);
    b.setInsertionPoint(choice.thenYield());
    KernelWriter(b, kernels, layouts, &*tile)
        .write(grid, countThreads(b, grid, &*tile), options.followsFault);
    b.setInsertionPoint(choice.elseYield());
  }
  KernelWriter(b, kernels, layouts, nullptr).write(grid, threads, options.followsFault);

  Remarks remarks("device-offload");
  if (isOneInteger(threads))
    remarks.rewrote(grid.getLoc(), "runs on one thread of the GPU");
  else
    remarks.rewrote(grid.getLoc(), "runs on the GPU, " +
                                       withNoun(tile ? tile->getSize() : 1, "element") +
                                       " to a thread");
  grid.erase();
}
