// Checks, branches and inner loops for many iterations at once. Lanes that part are masked.

#include "Widener.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace pipec::kernel;

Axes Widener::getAxesInside(Operation *op) const {
  Axes axes = mask.axes;
  for (Value used : pipec::getUsedValues(op))
    axes |= lookup(used).axes;
  return axes;
}

Lanes Widener::restrictMask(const Lanes &condition) {
  Axes axes = condition.axes | mask.axes;
  Value holds = b.toVector(condition, axes, b.getI1Type());
  if (!mask.value)
    return {holds, axes};
  // Not an `and`: the condition of an idle lane may be poison.
  return {arith::SelectOp::create(b, b.toVector(mask, axes, b.getI1Type()), holds,
                                  b.zeros(holds.getType())),
          axes};
}

void Widener::expectInNoLane(const Lanes &condition) {
  b.expect(b.negate(b.any(restrictMask(condition).value)));
}

Widener::Values Widener::selectAll(Value condition, ValueRange yes, ValueRange no) {
  Values chosen;
  for (auto [ifTrue, ifFalse] : llvm::zip(yes, no))
    chosen.push_back(arith::SelectOp::create(b, condition, ifTrue, ifFalse));
  return chosen;
}

/// A condition that is the same in all lanes and chooses the direction of an index, as a flip does.
Value Widener::findSwitch(Operation *op) const {
  auto select = dyn_cast<arith::SelectOp>(op);
  if (!select)
    return {};
  SmallVector<Lanes> in = lookupAll(op->getOperands());
  bool turns = !in[1].isVector() && !in[2].isVector() && in[1].steps != in[2].steps;
  return turns && in[0].isUniform() && !getConstantIntValue(in[0].value) ? select.getCondition()
                                                                         : Value();
}

bool Widener::widenRest(Operation *first, int switchesLeft) {
  for (Operation *op = first; op->getNextNode(); op = op->getNextNode()) {
    Value condition = switchesLeft > 0 ? findSwitch(op) : Value();
    if (!condition && !widen(op)) {
      obstacle = obstacle ? obstacle : op;
      return false;
    }
    if (!condition)
      continue;
    Lanes unknown = lookup(condition);
    auto choice = scf::IfOp::create(b, unknown.value, /*withElseRegion=*/true);
    for (bool taken : {true, false}) {
      b.setInsertionPointToStart(taken ? choice.thenBlock() : choice.elseBlock());
      define(condition, {b.integer(b.getI1Type(), taken)});
      if (!widenRest(op, switchesLeft - 1))
        return false;
    }
    define(condition, unknown);
    break;
  }
  return true;
}

Operation *Widener::widenBody(Block &body) {
  constexpr int kMaxSwitches = 2; // Each doubles the code that follows it.
  return widenRest(&body.front(), kMaxSwitches) ? nullptr : obstacle;
}

bool Widener::widenAssert(AssertOp check) {
  Lanes condition = lookup(check.getCondition());
  if (condition.isUniform()) {
    b.expect(condition.value);
    return true;
  }
  OpBuilder::InsertionGuard guard(b);
  if (condition.holds) {
    Value isInDoubt = b.negate(b.both(condition.holds, condition.value));
    b.setInsertionPointToStart(scf::IfOp::create(b, isInDoubt, false).thenBlock());
  }
  expectInNoLane({b.negate(getVector(check.getCondition(), condition.axes)), condition.axes});
  return true;
}

bool Widener::widenBlock(Block &block, Axes axes, Values &results) {
  if (widen(block))
    return false;
  results = getVectors(block.getTerminator()->getOperands(), axes);
  return true;
}

bool Widener::widenUnderMask(Block &branch, const Lanes &condition, Axes axes, Values &results) {
  llvm::SaveAndRestore inner(mask, restrictMask(condition));
  if (llvm::all_of(branch, [](Operation &op) { return isHarmless(&op); }))
    return widenBlock(branch, axes, results);

  Values idle;
  for (Type type : branch.getTerminator()->getOperandTypes())
    idle.push_back(b.zeros(b.getVectorType(axes, type)));
  auto guarded = scf::IfOp::create(b, ValueRange(idle).getTypes(), b.any(mask.value),
                                   /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(guarded.elseBlock());
  scf::YieldOp::create(b, idle);
  b.setInsertionPointToStart(guarded.thenBlock());
  if (!widenBlock(branch, axes, results))
    return false;
  scf::YieldOp::create(b, results);
  results = guarded.getResults();
  return true;
}

bool Widener::widenIf(scf::IfOp branch) {
  Axes axes = getAxesInside(branch);
  Lanes condition = getExact(branch.getCondition()).front();
  if (condition.isUniform()) {
    auto types = llvm::map_to_vector(
        branch.getResultTypes(), [&](Type type) -> Type { return b.getVectorType(axes, type); });
    auto wide = scf::IfOp::create(b, types, condition.value, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
    defineVectors(branch.getResults(), wide.getResults(), axes);
    OpBuilder::InsertionGuard guard(b);
    for (auto [from, to] : llvm::zip(branch->getRegions(), wide->getRegions())) {
      b.setInsertionPointToStart(&to.front());
      Values results;
      if (!from.empty() && !widenBlock(from.front(), axes, results))
        return false;
      scf::YieldOp::create(b, results);
    }
    return true;
  }

  Values ifTrue, ifFalse;
  if (!widenUnderMask(*branch.thenBlock(), condition, axes, ifTrue) ||
      (branch.elseBlock() &&
       !widenUnderMask(*branch.elseBlock(), {b.negate(condition.value), condition.axes}, axes,
                       ifFalse)))
    return false;
  defineVectors(branch.getResults(),
                selectAll(b.toVector(condition, axes, b.getI1Type()), ifTrue, ifFalse), axes);
  return true;
}

/// The lanes share the counter. If their ends differ, the loop runs to the farthest.
bool Widener::widenFor(scf::ForOp loop) {
  Lanes start = lookup(loop.getLowerBound()), step = lookup(loop.getStep());
  if (!start.isUniform() || !step.isUniform() || loop.getUnsignedCmp())
    return false;
  Axes axes = getAxesInside(loop);
  Value stop = lookup(loop.getUpperBound()).value, stops;
  if (!lookup(loop.getUpperBound()).isUniform()) {
    stops = getVector(loop.getUpperBound(), axes);
    if (mask.value)
      stops = arith::SelectOp::create(b, b.toVector(mask, axes, b.getI1Type()), stops,
                                      b.splat(start.value, axes));
    stop = vector::ReductionOp::create(b, vector::CombiningKind::MAXSI, stops);
  }
  auto wide =
      scf::ForOp::create(b, start.value, stop, step.value, getVectors(loop.getInitArgs(), axes),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  define(loop.getInductionVar(), {wide.getInductionVar()});
  defineVectors(loop.getRegionIterArgs(), wide.getRegionIterArgs(), axes);
  defineVectors(loop.getResults(), wide.getResults(), axes);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(wide.getBody());
  llvm::SaveAndRestore nested(isInInnerLoop, true);
  llvm::SaveAndRestore outer(mask);
  if (stops)
    mask = {b.compare(arith::CmpIPredicate::slt, b.splat(wide.getInductionVar(), axes), stops),
            axes};
  Values next;
  if (!widenBlock(*loop.getBody(), axes, next))
    return false;
  scf::YieldOp::create(b, stops ? selectAll(mask.value, next, wide.getRegionIterArgs()) : next);
  return true;
}

/// Carries the state, then the results of the lanes that have ended, then the active lanes.
bool Widener::widenWhile(scf::WhileOp loop) {
  if (!llvm::all_of(loop.getInits().getTypes(), std::mem_fn(&Type::isIntOrIndexOrFloat)))
    return false;
  Axes axes = getAxesInside(loop);
  Values carried = getVectors(loop.getInits(), axes);
  size_t stateSize = carried.size();
  for (Type type : loop.getResultTypes())
    carried.push_back(b.zeros(b.getVectorType(axes, type)));
  carried.push_back(restrictMask({b.splat(b.integer(b.getI1Type(), 1), axes), axes}).value);
  auto wide = scf::WhileOp::create(b, ValueRange(carried).drop_front(stateSize).getTypes(), carried,
                                   nullptr, nullptr);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(wide.getBeforeBody());
  ValueRange before = wide.getBeforeArguments();
  llvm::SaveAndRestore nested(isInInnerLoop, true);
  llvm::SaveAndRestore outer(mask, Lanes{before.back(), axes});
  defineVectors(loop.getBeforeArguments(), before, axes);
  Values tested;
  if (!widenBlock(*loop.getBeforeBody(), axes, tested))
    return false;
  Values passed =
      selectAll(mask.value, ValueRange(tested).drop_front(), before.drop_front(stateSize));
  passed.push_back(restrictMask({tested.front(), axes}).value);
  scf::ConditionOp::create(b, b.any(passed.back()), passed);

  b.setInsertionPointToStart(wide.getAfterBody());
  ValueRange after = wide.getAfterArguments();
  mask.value = after.back();
  defineVectors(loop.getAfterArguments(), after, axes);
  Values next;
  if (!widenBlock(*loop.getAfterBody(), axes, next))
    return false;
  llvm::append_range(next, after);
  scf::YieldOp::create(b, next);
  defineVectors(loop.getResults(), wide.getResults(), axes);
  return true;
}
