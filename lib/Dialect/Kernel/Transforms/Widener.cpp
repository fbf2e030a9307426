// Copies the body of a parallel loop so that it does many iterations at once.

#include "Widener.h"

#include "AffineLanes.h"
#include "LaneMemory.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec::kernel;

static bool isNumber(Type type) { return type.isIntOrIndexOrFloat(); }

Widener::Widener(LaneBuilder &b, Block &body) : b(b) { findIndices(body); }

SmallVector<Lanes> Widener::lookupAll(ValueRange scalars) const {
  return llvm::map_to_vector(scalars, [&](Value scalar) { return lookup(scalar); });
}

Lanes Widener::getExact(Value scalar, DenseMap<Value, Lanes> &computed) {
  Lanes lanes = computed.lookup_or(scalar, lookup(scalar));
  if (!lanes.holds)
    return lanes;
  Operation *op = scalar.getDefiningOp();
  SmallVector<Lanes> operands;
  for (Value operand : op->getOperands())
    operands.push_back(getExact(operand, computed));
  lanes = buildElementwise(op, operands).front();
  return computed[scalar] = lanes;
}

SmallVector<Lanes> Widener::getExact(ValueRange scalars) {
  DenseMap<Value, Lanes> computed;
  return llvm::map_to_vector(scalars, [&](Value scalar) { return getExact(scalar, computed); });
}

Value Widener::getVector(Value scalar, Axes axes) { return getVectors(scalar, axes).front(); }

Widener::Values Widener::getVectors(ValueRange scalars, Axes axes) {
  Values vectors;
  for (auto [scalar, lanes] : llvm::zip(scalars, getExact(scalars)))
    vectors.push_back(b.toVector(lanes, axes, scalar.getType()));
  return vectors;
}

void Widener::defineVectors(ValueRange scalars, ValueRange vectors, Axes axes) {
  for (auto [scalar, vector] : llvm::zip(scalars, vectors))
    define(scalar, {vector, axes});
}

Operation *Widener::widen(Block &block) {
  for (Operation &op : block.without_terminator())
    if (!widen(&op))
      return obstacle = obstacle ? obstacle : &op;
  return nullptr;
}

bool Widener::widen(Operation *op) {
  b.setLoc(op->getLoc());
  if (copyIfUniform(op))
    return true;
  if (!llvm::all_of(op->getResultTypes(), isNumber))
    return false;
  if (std::optional<Lanes> affine = keepAffine(b, op, lookupAll(op->getOperands()))) {
    define(op->getResult(0), *affine);
    return true;
  }
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](memref::LoadOp load) { return widenLoad(load); })
      .Case([&](memref::StoreOp store) { return widenStore(store); })
      .Case([&](AssertOp check) { return widenAssert(check); })
      .Case([&](scf::IfOp branch) { return widenIf(branch); })
      .Case([&](scf::ForOp loop) { return widenFor(loop); })
      .Case([&](scf::WhileOp loop) { return widenWhile(loop); })
      .Default([&](Operation *) { return widenElementwise(op); });
}

static bool onlyReadsOrChecks(Operation *root) {
  auto check = [](Operation *op) {
    return isa<memref::LoadOp, AssertOp>(op) ||
                   op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() || isMemoryEffectFree(op)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return !root->walk(check).wasInterrupted();
}

/// Safe in a branch too, since that runs only if some lane takes it.
bool Widener::copyIfUniform(Operation *op) {
  if (isa<AssertOp>(op) || !onlyReadsOrChecks(op))
    return false;
  IRMapping mapping;
  for (Value used : pipec::getUsedValues(op)) {
    if (!lookup(used).isUniform())
      return false;
    mapping.map(used, lookup(used).value);
  }
  for (auto [result, copy] : llvm::zip(op->getResults(), b.clone(*op, mapping)->getResults()))
    define(result, {copy});
  return true;
}

SmallVector<Lanes> Widener::buildElementwise(Operation *op, ArrayRef<Lanes> operands) {
  bool canTrap = mask.value && !isHarmless(op);
  Axes axes = canTrap ? mask.axes : 0;
  for (const Lanes &operand : operands)
    axes |= operand.axes;
  if (auto order = dyn_cast<arith::CmpIOp>(op))
    if (Value bools = compareInBytes(b, order.getPredicate(), operands[0], operands[1], axes))
      return {{bools, axes}};
  if (std::optional<Lanes> narrow = keepNarrow(op, operands, axes))
    return {*narrow};

  OperationState state(op->getLoc(), op->getName());
  for (auto [type, operand] : llvm::zip(op->getOperandTypes(), operands))
    state.addOperands(b.toVector(operand, axes, type));
  // An idle lane must not divide by zero.
  if (canTrap) {
    Value &divisor = state.operands.back();
    divisor = arith::SelectOp::create(b, b.toVector(mask, axes, b.getI1Type()), divisor,
                                      b.splat(b.integer(getElementTypeOrSelf(divisor), 1), axes));
  }
  for (Type type : op->getResultTypes())
    state.addTypes(b.getVectorType(axes, type));
  state.addAttributes(op->getAttrs());
  return llvm::map_to_vector(b.create(state)->getResults(),
                             [&](Value vector) { return Lanes{vector, axes}; });
}

bool Widener::widenElementwise(Operation *op) {
  bool divides = isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op);
  if (!op->hasTrait<OpTrait::Vectorizable>() || !(divides || isHarmless(op)) ||
      !llvm::all_of(op->getOperandTypes(), isNumber))
    return false;
  for (auto [result, lanes] :
       llvm::zip(op->getResults(), buildElementwise(op, getExact(op->getOperands()))))
    define(result, lanes);
  return true;
}

bool Widener::widenLoad(memref::LoadOp load) {
  if (!lookup(load.getMemRef()).isUniform())
    return false;
  LaneMemory memory(b, lookup(load.getMemRef()).value);
  SmallVector<Lanes> guessed = lookupAll(load.getIndices());
  Axes axes = 0;
  Value holds;
  for (const Lanes &index : guessed) {
    axes |= index.axes;
    holds = b.both(holds, index.holds);
  }

  if (!memory.formsRuns(guessed, axes)) {
    // Such a loop walks along rows. Its own passes make better lanes than the rows do.
    if (isInInnerLoop && llvm::none_of(guessed, std::mem_fn(&Lanes::isVector)))
      return false;
    axes |= mask.axes;
    define(load, {memory.gather(getExact(load.getIndices()), axes, mask), axes});
    return true;
  }
  auto loadRuns = [&] { return memory.loadRuns(guessed, axes, mask.value != nullptr); };
  if (!holds) {
    define(load, {loadRuns(), axes});
    return true;
  }
  axes |= mask.axes;
  auto choice =
      scf::IfOp::create(b, b.getVectorType(axes, load.getType()), holds, /*withElseRegion=*/true);
  define(load, {choice.getResult(0), axes});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(b, loadRuns());
  b.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(b, memory.gather(getExact(load.getIndices()), axes, mask));
  return true;
}

bool Widener::widenStore(memref::StoreOp store) {
  if (mask.value || !isNumber(store.getValue().getType()) || known.contains(store.getMemRef()))
    return false;
  return LaneMemory(b, store.getMemRef())
      .store(getExact(store.getIndices()), getVector(store.getValue(), b.getAllAxes()));
}
