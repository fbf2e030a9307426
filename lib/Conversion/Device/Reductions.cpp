// Shares a reduction whose order does not matter among many threads.
//
//   for i { s = max(s, x[i]) }   =>   parallel t { p[t] = max of x[t], x[t + T], ... }
//                                     parallel u { q[u] = max of p[u], p[u + U], ... }
//                                     for u { s = max(s, q[u]) }
//
// Legal if the state passes only through one exact, commutative and associative op, and the loops
// write nothing. A sum of floats is not one.

#include "Reductions.h"

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Kernel/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace pipec;
using kernel::KernelBuilder;

namespace {

constexpr int64_t kMostThreads = 1 << 15;
/// How many partial results the last loop takes.
constexpr int64_t kLastPartials = 128;

/// The way of the state through a nest of loops.
struct Chain {
  Operation *combiner = nullptr;
  SmallVector<SmallVector<scf::ForOp>> loopsAtDepth;
  /// The depths whose passes can be dealt out. Below a link, each thread would repeat that link.
  size_t depths = -1;

  bool follow(scf::ForOp loop, size_t depth) {
    if (loop.getNumResults() != 1 || !loop.getInductionVar().getType().isIndex())
      return false;
    loopsAtDepth.resize(std::max(loopsAtDepth.size(), depth + 1));
    loopsAtDepth[depth].push_back(loop);
    for (Value state = loop.getRegionIterArg(0); state.hasOneUse();) {
      Operation *user = *state.user_begin();
      if (user->getParentOp() != loop)
        return false;
      if (isa<scf::YieldOp>(user))
        return true;
      if (auto inner = dyn_cast<scf::ForOp>(user)) {
        if (!llvm::is_contained(inner.getInitArgs(), state) || !follow(inner, depth + 1))
          return false;
      } else if (isOrderFree(user) && (!combiner || combiner->getName() == user->getName())) {
        combiner = user;
        depths = std::min(depths, depth + 1);
      } else {
        return false;
      }
      state = user->getResult(0);
    }
    return false;
  }

  static bool isOrderFree(Operation *op) {
    return isa<arith::AddIOp, arith::AndIOp, arith::OrIOp, arith::MinSIOp, arith::MaxSIOp,
               arith::MinUIOp, arith::MaxUIOp, arith::MinimumFOp, arith::MaximumFOp>(op) &&
           !op->getResult(0).getType().isIndex();
  }

  /// How many threads share each depth. The innermost go first, so that neighbours read neighbours.
  SmallVector<int64_t> deal() const {
    constexpr int64_t kGuessedPasses = 32;
    SmallVector<int64_t> shares(depths);
    int64_t left = kMostThreads;
    for (size_t depth : llvm::reverse(llvm::seq(depths))) {
      scf::ForOp loop = loopsAtDepth[depth].front();
      std::optional<APInt> passes = loop.getStaticTripCount();
      int64_t wanted = passes ? llvm::bit_ceil(passes->getZExtValue()) : kGuessedPasses;
      shares[depth] = !passes && depth == 0 ? left : std::min(left, wanted);
      left /= shares[depth];
    }
    return shares;
  }
};

/// A buffer of `count` results, each by a thread of its own.
Value buildPartials(KernelBuilder &b, int64_t count, Type type,
                    function_ref<Value(Value thread)> build) {
  Value partials = memref::AllocOp::create(b, MemRefType::get(count, type));
  partials.getDefiningOp()->setAttr(kernel::kRecycledAttribute, b.getUnitAttr());
  Value zero = b.index(0), end = b.index(count), one = b.index(1);
  auto threads = scf::ParallelOp::create(b, zero, end, one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(threads.getBody());
  Value thread = threads.getInductionVars().front();
  memref::StoreOp::create(b, build(thread), partials, thread);
  return partials;
}

Value combine(KernelBuilder &b, Operation *combiner, Value state, Value partials, Value first,
              int64_t step) {
  Value end = b.index(cast<MemRefType>(partials.getType()).getDimSize(0));
  auto loop = scf::ForOp::create(b, first, end, b.index(step), state);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Value partial = memref::LoadOp::create(b, partials, loop.getInductionVar());
  Operation *link = b.clone(*combiner);
  link->setOperands({loop.getRegionIterArg(0), partial});
  scf::YieldOp::create(b, link->getResults());
  return loop.getResult(0);
}

} // namespace

void device::splitReduction(scf::ForOp loop) {
  Chain chain;
  if (!chain.follow(loop, 0) || !chain.combiner ||
      loop.walk([](memref::StoreOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return;
  SmallVector<int64_t> shares = chain.deal();
  int64_t threads = llvm::product_of(shares);
  if (threads < kLastPartials)
    return;

  KernelBuilder b(loop);
  Type type = loop.getResult(0).getType();
  Value neutral = arith::ConstantOp::create(b, *arith::getNeutralElement(chain.combiner));
  Value partials = buildPartials(b, threads, type, [&](Value thread) {
    IRMapping copies;
    auto own = cast<scf::ForOp>(b.clone(*loop, copies));
    own.getInitArgsMutable().assign(neutral);
    int64_t inner = threads;
    for (auto [share, loops] : llvm::zip(shares, chain.loopsAtDepth)) {
      inner /= share;
      for (scf::ForOp original : loops) {
        auto copy = cast<scf::ForOp>(copies.lookup(original.getOperation()));
        KernelBuilder at(copy);
        Value rank = arith::DivUIOp::create(at, thread, at.index(inner));
        rank = arith::RemUIOp::create(at, rank, at.index(share));
        copy.setLowerBound(at.add(copy.getLowerBound(), at.multiply(rank, copy.getStep())));
        copy.setStep(at.multiply(copy.getStep(), at.index(share)));
      }
    }
    return own.getResult(0);
  });
  if (threads > kLastPartials)
    partials = buildPartials(b, kLastPartials, type, [&](Value thread) {
      return combine(b, chain.combiner, neutral, partials, thread, kLastPartials);
    });
  loop.getResult(0).replaceAllUsesWith(
      combine(b, chain.combiner, loop.getInitArgs().front(), partials, b.index(0), 1));
  loop.erase();
}
