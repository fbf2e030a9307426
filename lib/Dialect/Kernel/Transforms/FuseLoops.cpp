// Computes a tensor's elements where they are read.
//
//   a[i] = f(x[i]);  b[i] = g(a[n - 1 - i])   =>   b[i] = g(f(x[n - 1 - i]))
//
// Each generic is first put in a form that reads only by `tensor.extract`. Fusion is then one
// rule: replace the extract with the producer's body at those indices.
//
// Legal for a producer that cannot fail, or whose checks would still come in the same order; work
// only moves down, so it stays below its checks. It pays if no element is then computed twice, or
// if the producer only rearranges its input.

#include "pipec/Dialect/Kernel/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace pipec::kernel {
#define GEN_PASS_DEF_FUSELOOPSPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;
using namespace pipec;
using linalg::GenericOp;
using tensor::ExtractOp;

namespace {

void readByIndices(GenericOp generic) {
  OpBuilder builder(generic);
  generic->replaceAllUsesWith(buildFromIndices(builder, generic.getLoc(),
                                               generic.getOutputs().front(),
                                               [&](OpBuilder &inner, ValueRange indices) {
                                                 return buildElementAt(inner, generic, indices);
                                               }));
  generic.erase();
}

/// Makes `read` look through one cast or slice. False if its tensor is neither.
bool bypassView(ExtractOp read) {
  Operation *view = read.getTensor().getDefiningOp();
  if (auto slice = dyn_cast_or_null<tensor::ExtractSliceOp>(view)) {
    ImplicitLocOpBuilder b(read.getLoc(), read);
    auto valueOf = [&](OpFoldResult n) {
      return getValueOrCreateConstantIndexOp(b, b.getLoc(), n);
    };
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    auto next = read.getIndices().begin();
    SmallVector<Value> indices;
    for (auto [axis, offset, stride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides())) {
      Value index = valueOf(offset);
      if (!dropped[axis])
        index = b.createOrFold<arith::AddIOp>(
            b.createOrFold<arith::MulIOp>(*next++, valueOf(stride)), index);
      indices.push_back(index);
    }
    read.getIndicesMutable().assign(indices);
  } else if (!isa_and_present<tensor::CastOp>(view)) {
    return false;
  }
  read.getTensorMutable().assign(view->getOperand(0));
  return true;
}

/// Whether each element is one read, or a constant, found by a little index arithmetic.
bool onlyRearranges(GenericOp generic) {
  constexpr int kMaxOperations = 32;
  int operations = 0, reads = 0;
  bool computes = false;
  generic.getBody()->walk([&](Operation *op) {
    ++operations;
    if (isa<ExtractOp>(op))
      ++reads;
    else if (!op->hasTrait<OpTrait::IsTerminator>())
      computes |= llvm::any_of(op->getOperandTypes(),
                               [](Type type) { return !type.isIndex() && !type.isInteger(1); });
  });
  return !computes && reads <= 1 && operations <= kMaxOperations;
}

/// Whether `read` is likely to ask for each element of `producer` once at most.
bool readsEachElementOnce(ExtractOp read, GenericOp producer) {
  GenericOp consumer;
  for (Operation *op = read->getParentOp(); op != producer->getParentOp(); op = op->getParentOp()) {
    if (isa<LoopLikeOpInterface>(op) || (consumer && isa<GenericOp>(op)))
      return false;
    if (auto generic = dyn_cast<GenericOp>(op))
      consumer = generic;
  }
  if (!consumer)
    return true;

  SmallVector<int64_t> unvisited(cast<ShapedType>(consumer.getResult(0).getType()).getShape());
  SetVector<Value> slice(read.getIndices().begin(), read.getIndices().end());
  for (size_t next = 0; next < slice.size(); ++next) {
    Operation *op = slice[next].getDefiningOp();
    if (!op || !consumer->isProperAncestor(op))
      continue;
    if (isa<ExtractOp>(op))
      return false; // A table may be asked for the same entry again and again.
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      unvisited[index.getDim()] = 1;
    slice.insert_range(getUsedValues(op));
  }
  return llvm::all_of(unvisited, [](int64_t extent) { return extent == 1; });
}

/// Whether all other live readers of the tensor repeat `first`, later in its block.
bool isOnlyRead(ExtractOp first) {
  return llvm::all_of(first.getTensor().getUsers(), [&](Operation *user) {
    auto read = dyn_cast<ExtractOp>(user);
    return user == first || (read && read->getBlock() == first->getBlock() &&
                             llvm::equal(read.getIndices(), first.getIndices()));
  });
}

/// Whether `read` visits all elements of `producer` in order, and nothing else can fail meanwhile.
bool keepsOrderOfFailures(ExtractOp read, GenericOp producer) {
  auto consumer = dyn_cast<GenericOp>(read->getParentOp());
  if (!consumer || consumer->getBlock() != producer->getBlock())
    return false;
  for (Operation *op = producer; op != consumer;)
    if (op = op->getNextNode(); !isMemoryEffectFree(op))
      return false;
  for (auto [axis, index] : llvm::enumerate(read.getIndices()))
    if (auto loop = index.getDefiningOp<linalg::IndexOp>(); !loop || loop.getDim() != axis)
      return false;
  auto made = producer.getOutputs().front().getDefiningOp<tensor::EmptyOp>();
  auto visited = consumer.getOutputs().front().getDefiningOp<tensor::EmptyOp>();
  return made && visited && made.getMixedSizes() == visited.getMixedSizes();
}

struct FuseLoopsPass : kernel::impl::FuseLoopsPassBase<FuseLoopsPass> {
  void runOnOperation() override {
    getOperation().walk([](GenericOp generic) {
      if (isElementwise(generic))
        readByIndices(generic);
    });
    getOperation().walk([](ExtractOp read) {
      while (bypassView(read))
        ;
    });
    fuseIn(getOperation().front());
  }

  /// Goes backward, so that a producer's readers have all found their places before its turn.
  void fuseIn(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
      auto generic = dyn_cast<GenericOp>(op);
      if ((generic && isElementwise(generic) && fuseIntoReaders(generic) && op.use_empty()) ||
          isOpTriviallyDead(&op)) {
        op.erase();
        continue;
      }
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          fuseIn(nested);
    }
  }

  bool fuseIntoReaders(GenericOp producer) {
    Value tensor = producer.getResult(0);
    SmallVector<ExtractOp> reads;
    for (Operation *user : llvm::make_early_inc_range(tensor.getUsers())) {
      if (auto dim = dyn_cast<tensor::DimOp>(user))
        dim.getSourceMutable().assign(producer.getOutputs().front());
      else if (auto read = dyn_cast<ExtractOp>(user))
        reads.push_back(read);
    }
    if (reads.empty())
      return false;

    Remarks remarks(getArgument());
    auto refuse = [&](StringRef why) {
      remarks.refused(producer.getLoc(), "kept as a loop of its own: " + why);
      return false;
    };
    bool canFail = !isMemoryEffectFree(producer);
    if (canFail && !keepsOrderOfFailures(reads.front(), producer))
      return refuse("it can fail");
    if (!canFail && onlyRearranges(producer)) {
      for (ExtractOp read : reads)
        replace(read, producer, read);
    } else if (!isOnlyRead(reads.front())) {
      return refuse("it has several uses");
    } else if (!readsEachElementOnce(reads.front(), producer)) {
      return refuse("its elements are read many times");
    } else {
      ExtractOp first =
          *llvm::min_element(reads, [](ExtractOp a, ExtractOp b) { return a->isBeforeInBlock(b); });
      replace(first, producer, reads);
    }
    remarks.rewrote(producer.getLoc(), "fused into the loop that reads it");
    return true;
  }

  /// Computes the element once, at `first`, for all of `reads`.
  static void replace(ExtractOp first, GenericOp producer, ArrayRef<ExtractOp> reads) {
    OpBuilder builder(first);
    Value element = buildElementAt(builder, producer, first.getIndices());
    for (ExtractOp read : reads) {
      read.replaceAllUsesWith(element);
      read.erase();
    }
  }
};

} // namespace
