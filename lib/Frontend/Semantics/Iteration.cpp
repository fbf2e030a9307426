// Builds nests of loops, and writes out their short ones.

#include "Semantics/Iteration.h"

#include "Semantics/Tensors.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;

namespace pipec::frontend {

using Pass = function_ref<Terms(Term index, Terms state)>;

static Terms buildLoop(Emitter &e, Term start, Term stop, int64_t step, Terms state, Pass pass,
                       BlockEnd endBlock) {
  auto toTerms = [&](ValueRange values) {
    return llvm::map_to_vector<4>(values, [&](Value value) { return e.term(value); });
  };
  if (start.getConstant() && start.getConstant() == stop.getConstant())
    return state;
  auto loop = e.create<scf::ForOp>(start, stop, e.index(step), llvm::to_vector_of<Value>(state));
  Inside inside(e, *loop.getBody());
  state = toTerms(loop.getRegionIterArgs());
  for (int64_t offset = 0; offset < step; ++offset)
    state = pass(e.term(loop.getInductionVar()) + offset, state);
  if (endBlock)
    state = endBlock(state);
  e.create<scf::YieldOp>(llvm::to_vector_of<Value>(state));
  return toTerms(loop.getResults());
}

/// The number of indices, if they are so few that they are written out. A generic around them can
/// then still be vectorised.
static std::optional<int64_t> countIfFew(Emitter &e, ArrayRef<Term> extents) {
  constexpr int64_t kFew = 8;
  std::optional<int64_t> count = multiply(e, extents).getConstant();
  return count && *count <= kFew ? count : std::nullopt;
}

Terms iterate(Emitter &e, ArrayRef<Term> extents, ArrayRef<Term> state, IterationBody body,
              int64_t blockSize, BlockEnd endBlock) {
  if (extents.empty())
    return body({}, state);
  auto pass = [&](Term index, const Terms &current) {
    auto inner = [&](ArrayRef<Term> rest, ArrayRef<Term> innerState) {
      Terms at{index};
      llvm::append_range(at, rest);
      return body(at, innerState);
    };
    return iterate(e, extents.drop_front(), current, inner, blockSize, endBlock);
  };

  Terms current(state);
  Term extent = extents.front();
  if (std::optional<int64_t> count = countIfFew(e, extents)) {
    for (int64_t index = 0; *count > 0 && index < *extent.getConstant(); ++index)
      current = pass(e.index(index), current);
    return current;
  }
  Term start = e.index(0);
  std::optional<int64_t> inner = countIfFew(e, extents.drop_front());
  if (inner && blockSize > 1) {
    int64_t step = blockSize / std::gcd(blockSize, *inner);
    Term stop = extent - extent.apply<arith::RemUIOp>(step);
    current = buildLoop(e, start, stop, step, current, pass, endBlock);
    start = stop;
  }
  return buildLoop(e, start, extent, 1, current, pass, inner ? endBlock : nullptr);
}

Terms delinearize(Term position, ArrayRef<Term> extents) {
  Terms at(extents.size());
  for (size_t axis = extents.size() - 1; axis > 0; --axis) {
    Term extent = extents[axis].max(1);
    at[axis] = position.apply<arith::RemUIOp>(extent);
    position = position.apply<arith::DivUIOp>(extent);
  }
  at.front() = position;
  return at;
}

} // namespace pipec::frontend
