// Turns parallel loops into loops over vectors.
//
//   parallel (c < 3, y < h, x < w)  out[c, y, x] = f(in[y, flip ? w - 1 - x : x, c])
//   =>  if flip { for y, for x in steps of 16: load 48, shuffle, f, store 3 × 16 } else { ... }
//
// The lanes are a stretch of the innermost long axis, times the whole of the short axes that are
// next to it in some buffer. A last stretch that would be short overlaps the one before.
//
// Legal because iterations are independent, none reads what the loop writes, and each lane does
// the operations of its iteration. The vector loop is an attempt: if a check fails in any lane, the
// scalar loop starts afresh, and so reports the first failure just as -O0 does.

#include "Widener.h"

#include "pipec/Dialect/Kernel/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Numerals.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace pipec::kernel {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"
} // namespace pipec::kernel

using namespace mlir;
using namespace pipec;
using namespace pipec::kernel;

namespace {

/// The short axes together multiply the lanes by this at most.
constexpr int64_t kMaxShort = 4;
/// Each doubles the code.
constexpr size_t kMaxUnswitched = 2;
/// A row of so few vectors gets no loop, so that its masks are computed once for all rows.
constexpr int64_t kMaxUnrolled = 2;

struct LaneLayout {
  unsigned mainAxis = 0;
  /// How many iterations of each axis one vector covers.
  SmallVector<int64_t> tile;

  int64_t count() const { return computeProduct(tile); }
};

SmallVector<int64_t> getStaticExtents(scf::ParallelOp loop) {
  SmallVector<int64_t> extents;
  for (auto [lower, upper] : llvm::zip(loop.getLowerBound(), loop.getUpperBound()))
    extents.push_back(isZeroInteger(lower) ? getConstantIntValue(upper).value_or(INT64_MAX)
                                           : INT64_MAX);
  return extents;
}

unsigned getWidestBits(scf::ParallelOp loop) {
  unsigned widest = 8;
  loop.getBody()->walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      // Other integers are mostly indices, which need no vector.
      if (isa<FloatType>(type) ||
          (type.isInteger() && isa<memref::LoadOp, scf::ForOp, scf::WhileOp>(op)))
        widest = std::max(widest, type.getIntOrFloatBitWidth());
  });
  return widest;
}

bool isLastIndexOfALoad(Value inductionVariable) {
  return llvm::any_of(inductionVariable.getUsers(), [&](Operation *user) {
    auto load = dyn_cast<memref::LoadOp>(user);
    return load && load.getIndices().size() > 1 && load.getIndices().back() == inductionVariable;
  });
}

/// Whether an iteration is so long a chain that the CPU cannot overlap it with the next.
bool isLongChain(scf::ParallelOp loop) {
  constexpr int kLongChain = 40;
  int operations = 0;
  loop.walk(
      [&](Operation *op) { operations += isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op); });
  return operations >= kLongChain;
}

std::optional<LaneLayout> chooseLayout(scf::ParallelOp loop, unsigned vectorBits) {
  SmallVector<int64_t> extents = getStaticExtents(loop);
  if (llvm::is_contained(extents, 0))
    return std::nullopt;
  LaneLayout layout{.tile = SmallVector<int64_t>(extents.size(), 1)};
  auto isShort = [&](unsigned axis) { return extents[axis] <= kMaxShort / layout.count(); };

  unsigned axis = extents.size() - 1;
  for (; axis > 0 && isShort(axis); --axis)
    layout.tile[axis] = extents[axis];
  if (extents[axis] <= kMaxShort && axis == 0)
    return std::nullopt;
  layout.mainAxis = axis;
  for (unsigned outer : llvm::seq(axis))
    if (isShort(outer) && isLastIndexOfALoad(loop.getInductionVars()[outer]))
      layout.tile[outer] = extents[outer];

  // Two registers of the widest numbers, so that narrower ones fill enough of theirs.
  // Four hide the latency of a long chain, where the axis is known to be long enough.
  bool isLongAxis = extents[axis] >= 128 && extents[axis] != INT64_MAX;
  unsigned registers = layout.count() == 1 && isLongAxis && isLongChain(loop) ? 4 : 2;
  int64_t stretch = std::clamp<int64_t>(registers * vectorBits / getWidestBits(loop), 8, 32);
  layout.tile[axis] = std::min<int64_t>(stretch, llvm::bit_floor<uint64_t>(extents[axis]));
  return layout;
}

/// Conditions from outside the loop that choose between indices, as a random flip does. The
/// widener would switch on them in each pass, which costs a small image a tenth of its speed.
SmallVector<Value> findSwitches(scf::ParallelOp loop) {
  SetVector<Value> conditions;
  loop.walk([&](arith::SelectOp select) {
    if (select.getType().isIndex() && loop.isDefinedOutsideOfLoop(select.getCondition()) &&
        conditions.size() < kMaxUnswitched)
      conditions.insert(select.getCondition());
  });
  return conditions.takeVector();
}

/// Makes selects of short branches, so that the arithmetic of an index can be followed through.
void flattenBranches(scf::ParallelOp loop) {
  constexpr size_t kMaxOperations = 12;
  loop.walk([](scf::IfOp branch) {
    auto isShort = [](Region &side) { return llvm::hasNItemsOrLess(side.front(), kMaxOperations); };
    if (branch.getNumResults() == 0 || !isHarmless(branch) ||
        !llvm::all_of(branch.getResultTypes(), std::mem_fn(&Type::isIntOrIndexOrFloat)) ||
        !llvm::all_of(branch->getRegions(), isShort))
      return;
    for (Block *side : {branch.thenBlock(), branch.elseBlock()})
      while (&side->front() != side->getTerminator())
        side->front().moveBefore(branch);
    KernelBuilder b(branch);
    for (auto [result, yes, no] : llvm::zip(branch.getResults(), branch.thenYield().getResults(),
                                            branch.elseYield().getResults()))
      result.replaceAllUsesWith(arith::SelectOp::create(b, branch.getCondition(), yes, no));
    branch.erase();
  });
}

class LoopVectorizer {
public:
  LoopVectorizer(scf::ParallelOp loop, const LaneLayout &layout)
      : loop(loop), layout(layout), b(loop, layout.tile), widener(b, *loop.getBody()) {}

  /// Returns the op that stands in the way, or null.
  Operation *run() {
    auto attempt = AttemptOp::create(b);
    Block *body = b.createBlock(&attempt.getBody());
    b.setInsertionPoint(CompleteOp::create(b));
    unsigned axis = layout.mainAxis;
    lastStart = b.add(loop.getUpperBound()[axis], b.index(-layout.tile[axis]));
    b.expect(b.compare(arith::CmpIPredicate::sge, lastStart, loop.getLowerBound()[axis]));
    if (Operation *obstacle = buildVersions(findSwitches(loop))) {
      attempt.erase();
      return obstacle;
    }

    b.setInsertionPoint(loop);
    if (body->walk([](AssertOp) { return WalkResult::interrupt(); }).wasInterrupted()) {
      loop->moveBefore(scf::IfOp::create(b, b.negate(attempt), false).thenYield());
      return nullptr;
    }
    body->getTerminator()->erase();
    IRRewriter(b).inlineBlockBefore(body, attempt);
    attempt.erase();
    loop.erase();
    return nullptr;
  }

private:
  Operation *buildVersions(ArrayRef<Value> switches) {
    if (switches.empty())
      return buildNest();
    auto choice = scf::IfOp::create(b, switches.front(), /*withElseRegion=*/true);
    for (bool taken : {true, false}) {
      b.setInsertionPointToStart(taken ? choice.thenBlock() : choice.elseBlock());
      widener.define(switches.front(), {arith::ConstantIntOp::create(b, taken, 1)});
      if (Operation *obstacle = buildVersions(switches.drop_front()))
        return obstacle;
    }
    return nullptr;
  }

  Operation *buildNest() {
    SmallVector<int64_t> extents = getStaticExtents(loop);
    scf::ForOp shortLoop;
    for (unsigned axis : llvm::seq<unsigned>(extents.size())) {
      int64_t step = layout.tile[axis];
      Value start = loop.getLowerBound()[axis];
      if (step != extents[axis]) {
        auto nested = scf::ForOp::create(b, start, loop.getUpperBound()[axis], b.index(step));
        b.setInsertionPointToStart(nested.getBody());
        start = nested.getInductionVar();
        if (axis == layout.mainAxis && extents[axis] <= kMaxUnrolled * step)
          shortLoop = nested;
        if (axis == layout.mainAxis && (extents[axis] == INT64_MAX || extents[axis] % step != 0))
          start = arith::MinSIOp::create(b, start, lastStart);
      }
      SmallVector<int64_t> steps(extents.size());
      steps[axis] = step > 1;
      widener.define(loop.getInductionVars()[axis], Lanes::affine(start, steps));
    }
    Operation *obstacle = widener.widenBody(*loop.getBody());
    if (!obstacle && shortLoop)
      (void)loopUnrollFull(shortLoop);
    return obstacle;
  }

  scf::ParallelOp loop;
  const LaneLayout &layout;
  LaneBuilder b;
  Widener widener;
  Value lastStart;
};

std::string explain(Operation *obstacle) {
  if (auto load = dyn_cast<memref::LoadOp>(obstacle); load && load.getType().isIntOrFloat())
    return "the loop inside it reads consecutive elements, and its iterations do not";
  if (isa<memref::LoadOp, memref::StoreOp>(obstacle))
    return "its elements are strings, or are written with gaps";
  return "its " + describe(obstacle) + " has no form for vectors";
}

struct VectorizePass : kernel::impl::VectorizePassBase<VectorizePass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<scf::ParallelOp> loops;
    getOperation().walk([&](scf::ParallelOp loop) {
      if (loop.getNumResults() == 0 && llvm::all_of(loop.getStep(), isOneInteger))
        loops.push_back(loop);
    });
    Remarks remarks(getArgument());
    for (scf::ParallelOp loop : loops) {
      std::optional<LaneLayout> layout = chooseLayout(loop, vectorBits);
      if (!layout)
        continue;
      Location loc = loop.getLoc();
      flattenBranches(loop);
      if (Operation *obstacle = LoopVectorizer(loop, *layout).run())
        remarks.refused(loc, "the loop stays scalar: " + explain(obstacle));
      else
        remarks.rewrote(loc, "vectorised the loop, " + withNoun(layout->count(), "lane") + " wide");
    }
  }
};

} // namespace
