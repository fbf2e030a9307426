// Shares a reduction whose order does not matter among many threads.
//
//   for i { s = max(s, x[i]) }   =>   parallel t { p[t] = max of x[t], x[t + T], ... }
//                                     parallel u { q[u] = max of p[u], p[u + U], ... }
//                                     for u { s = max(s, q[u]) }
//
// Legal if the state passes only through one exact, commutative and associative op, and the loops
// write nothing. A sum of floats is not one. Inside a grid, each pass gets a row of `p`, and no
// `q`.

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
/// What a loop is taken to make, if only the run will tell.
constexpr int64_t kGuessedPasses = 32;

/// The way of the state through a nest of loops.
struct Chain {
  Operation *combiner = nullptr;
  SmallVector<SmallVector<scf::ForOp>> loopsAtDepth;
  /// The depths whose passes can be dealt out. Below a link, each thread would repeat that link.
  size_t depths = -1;

  /// Nothing unless `loop` is such a reduction.
  static std::optional<Chain> of(scf::ForOp loop) {
    Chain chain;
    if (!chain.follow(loop, 0) || !chain.combiner ||
        loop.walk([](memref::StoreOp) { return WalkResult::interrupt(); }).wasInterrupted())
      return std::nullopt;
    return chain;
  }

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
  SmallVector<int64_t> deal(int64_t threads, int64_t guessForOutermost) const {
    SmallVector<int64_t> shares(depths);
    for (size_t depth : llvm::reverse(llvm::seq(depths))) {
      scf::ForOp loop = loopsAtDepth[depth].front();
      int64_t wanted = depth == 0 ? guessForOutermost : kGuessedPasses;
      if (std::optional<APInt> passes = loop.getStaticTripCount())
        wanted = llvm::bit_ceil(passes->getZExtValue());
      shares[depth] = std::min(threads, wanted);
      threads /= shares[depth];
    }
    return shares;
  }

  Value buildNeutral(KernelBuilder &b) const {
    return arith::ConstantOp::create(b, *arith::getNeutralElement(combiner));
  }

  /// A copy of the loops that makes only the passes of `thread`.
  Value buildShare(KernelBuilder &b, ArrayRef<int64_t> shares, Value thread,
                   IRMapping &copies) const {
    Value neutral = buildNeutral(b);
    scf::ForOp outermost = loopsAtDepth[0][0];
    auto own = cast<scf::ForOp>(b.clone(*outermost, copies));
    own.getInitArgsMutable().assign(neutral);
    int64_t inner = llvm::product_of(shares);
    for (auto [share, loops] : llvm::zip(shares, loopsAtDepth)) {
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
  }
};

/// A buffer of `rows` by `count` results, each by a thread of its own.
Value buildPartials(KernelBuilder &b, ValueRange rows, int64_t count, Type type,
                    function_ref<Value(ValueRange row, Value thread)> build) {
  SmallVector<Value> extents(rows);
  extents.push_back(b.index(count));
  auto partials = memref::AllocOp::create(b, getAsOpFoldResult(extents), type);
  partials->setAttr(kernel::kRecycledAttribute, b.getUnitAttr());
  SmallVector<Value> zeros(extents.size(), b.index(0)), ones(extents.size(), b.index(1));
  auto threads = scf::ParallelOp::create(b, zeros, extents, ones);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(threads.getBody());
  SmallVector<Value> at = threads.getInductionVars();
  memref::StoreOp::create(b, build(ValueRange(at).drop_back(), at.back()), partials, at);
  return partials;
}

Value combine(KernelBuilder &b, const Chain &chain, Value state, Value partials, ValueRange row,
              Value first, int64_t step) {
  Value end = b.index(cast<MemRefType>(partials.getType()).getShape().back());
  auto loop = scf::ForOp::create(b, first, end, b.index(step), state);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  SmallVector<Value> at(row);
  at.push_back(loop.getInductionVar());
  Value partial = memref::LoadOp::create(b, partials, at);
  Operation *link = b.clone(*chain.combiner);
  link->setOperands({loop.getRegionIterArg(0), partial});
  scf::YieldOp::create(b, link->getResults());
  return loop.getResult(0);
}

void replace(scf::ForOp loop, const Chain &chain, Value partials, ValueRange row) {
  KernelBuilder b(loop);
  loop.getResult(0).replaceAllUsesWith(
      combine(b, chain, loop.getInitArgs().front(), partials, row, b.index(0), 1));
  loop.erase();
}

bool hasFewPasses(scf::ParallelOp grid) {
  constexpr int64_t kFewPasses = 512;
  double passes = 1;
  for (Value extent : grid.getUpperBound())
    passes *= static_cast<double>(getConstantIntValue(extent).value_or(kGuessedPasses));
  return passes <= kFewPasses;
}

} // namespace

void device::splitReduction(scf::ForOp loop) {
  std::optional<Chain> chain = Chain::of(loop);
  if (!chain)
    return;
  SmallVector<int64_t> shares = chain->deal(kMostThreads, kMostThreads);
  int64_t threads = llvm::product_of(shares);
  if (threads < kLastPartials)
    return;

  KernelBuilder b(loop);
  Type type = loop.getResult(0).getType();
  Value partials = buildPartials(b, {}, threads, type, [&](ValueRange, Value thread) {
    IRMapping copies;
    return chain->buildShare(b, shares, thread, copies);
  });
  if (threads > kLastPartials)
    partials = buildPartials(b, {}, kLastPartials, type, [&](ValueRange, Value thread) {
      return combine(b, *chain, chain->buildNeutral(b), partials, {}, thread, kLastPartials);
    });
  replace(loop, *chain, partials, {});
}

void device::splitReductions(scf::ParallelOp grid) {
  if (!hasFewPasses(grid))
    return;
  for (scf::ForOp loop : llvm::to_vector(grid.getOps<scf::ForOp>())) {
    std::optional<Chain> chain = Chain::of(loop);
    if (!chain)
      continue;
    SmallVector<int64_t> shares = chain->deal(2 * kLastPartials, kGuessedPasses);
    int64_t threads = llvm::product_of(shares);
    if (threads < kLastPartials)
      continue;
    KernelBuilder b(grid);
    auto buildShare = [&](ValueRange row, Value thread) {
      IRMapping copies;
      copies.map(grid.getInductionVars(), row);
      // The loop needs their values, and relies on their checks.
      for (Operation &op : llvm::make_range(grid.getBody()->begin(), loop->getIterator()))
        b.clone(op, copies);
      return chain->buildShare(b, shares, thread, copies);
    };
    Value partials =
        buildPartials(b, grid.getUpperBound(), threads, loop.getResult(0).getType(), buildShare);
    replace(loop, *chain, partials, grid.getInductionVars());
  }
}
