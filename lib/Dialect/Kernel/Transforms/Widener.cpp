// Copies the body of a parallel loop so that it does many iterations at once.

#include "Widener.h"

#include "LaneMemory.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace pipec::kernel;
using Predicate = arith::CmpIPredicate;

/// A vector of bools is packed into bits, and a tensor of them is not.
static bool isStoredAsVector(Value memref) {
  Type element = getElementTypeOrSelf(memref);
  return element.isIntOrFloat() && !element.isInteger(1);
}

static bool isNumber(Type type) { return type.isIntOrIndexOrFloat(); }

SmallVector<Lanes> Widener::lookupAll(ValueRange scalars) const {
  return llvm::map_to_vector(scalars, [&](Value scalar) { return lookup(scalar); });
}

SmallVector<Type> Widener::getVectorTypes(TypeRange scalars) const {
  return llvm::map_to_vector(scalars, [&](Type t) -> Type { return VectorType::get(count, t); });
}

Operation *Widener::widen(Block &body) {
  for (Operation &op : body.without_terminator())
    if (!widen(&op))
      return obstacle = obstacle ? obstacle : &op;
  return nullptr;
}

bool Widener::widen(Operation *op) {
  b.setLoc(op->getLoc());
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (std::optional<int64_t> chosen = getConstantIntValue(lookup(select.getCondition()).value);
        chosen && lookup(select.getCondition()).isUniform()) {
      define(select, lookup(*chosen ? select.getTrueValue() : select.getFalseValue()));
      return true;
    }
  }
  if (copyIfUniform(op))
    return true;
  if (std::optional<Lanes> affine = keepAffine(op)) {
    define(op->getResult(0), *affine);
    return true;
  }
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](memref::LoadOp load) { return widenLoad(load); })
      .Case([&](memref::StoreOp store) { return widenStore(store); })
      .Case([&](scf::IfOp branch) { return widenIf(branch); })
      .Default([&](Operation *) { return widenElementwise(op); });
}

/// Safe in a branch too, since that runs only if some lane takes it.
bool Widener::copyIfUniform(Operation *op) {
  if (!isMemoryEffectFree(op) && !isa<memref::LoadOp>(op))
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

/// Index arithmetic that leaves the lanes at constant distances.
std::optional<Lanes> Widener::keepAffine(Operation *op) {
  SmallVector<Lanes> in = lookupAll(op->getOperands());
  if (llvm::any_of(in, std::mem_fn(&Lanes::isVector)))
    return std::nullopt;
  auto combine = [&](int64_t left, int64_t right) -> std::optional<Lanes> {
    // Bounded, so that no offset or product of one with a stride can overflow.
    constexpr int64_t kMaxOffset = 1 << 20;
    auto tooLarge = [](int64_t n) { return n < -kMaxOffset || n > kMaxOffset; };
    if (tooLarge(left) || tooLarge(right))
      return std::nullopt;
    Lanes result = Lanes::affine({}, count, [&](int64_t lane) {
      return left * in[0].offset(lane) + right * in[1].offset(lane);
    });
    if (llvm::any_of(result.offsets, tooLarge))
      return std::nullopt;
    result.value = b.create(op->getLoc(), op->getName().getIdentifier(), {in[0].value, in[1].value},
                            op->getResultTypes())
                       ->getResult(0);
    return result;
  };

  if (isa<arith::AddIOp>(op))
    return combine(1, 1);
  if (isa<arith::SubIOp>(op))
    return combine(1, -1);
  if (isa<arith::MulIOp>(op)) {
    if (std::optional<int64_t> factor = getConstantIntValue(in[1].value);
        factor && in[1].isUniform())
      return combine(*factor, 0);
    if (std::optional<int64_t> factor = getConstantIntValue(in[0].value);
        factor && in[0].isUniform())
      return combine(0, *factor);
  }
  if (auto cast = dyn_cast<arith::IndexCastOp>(op))
    if (cast.getType().isInteger(64) || cast.getIn().getType().isInteger(64))
      return Lanes{arith::IndexCastOp::create(b, cast.getType(), in[0].value), in[0].offsets};
  if (auto compare = dyn_cast<arith::CmpIOp>(op); compare && compare.getLhs().getType().isIndex())
    if (Value result = compareIndices(compare.getPredicate(), in[0], in[1]))
      return Lanes{result};
  return std::nullopt;
}

/// `a + offsets < b` is `offsets < b - a`, and that fits in bytes once the right side is clamped.
Value Widener::compareIndices(Predicate predicate, const Lanes &lhs, const Lanes &rhs) {
  constexpr int64_t kBound = std::numeric_limits<int8_t>::max();
  SmallVector<int64_t> offsets = llvm::map_to_vector(
      llvm::seq(count), [&](int64_t lane) { return lhs.offset(lane) - rhs.offset(lane); });
  if (!llvm::is_contained({Predicate::slt, Predicate::sle, Predicate::sgt, Predicate::sge},
                          predicate) ||
      llvm::any_of(offsets, [](int64_t offset) { return std::abs(offset) >= kBound; }))
    return {};
  Value distance = arith::SubIOp::create(b, rhs.value, lhs.value);
  distance = arith::MaxSIOp::create(b, arith::MinSIOp::create(b, distance, b.index(kBound)),
                                    b.index(-kBound));
  Value narrow = arith::IndexCastOp::create(b, b.getI8Type(), distance);
  return b.compare(predicate, buildConstantVector(b, b.getI8Type(), offsets),
                   buildSplat(b, narrow, count));
}

bool Widener::widenElementwise(Operation *op) {
  // An idle lane must not divide by zero.
  if (!op->hasTrait<OpTrait::Vectorizable>() || (mask && !isSpeculatable(op)) ||
      !llvm::all_of(op->getOperandTypes(), isNumber))
    return false;
  OperationState state(op->getLoc(), op->getName());
  for (Value operand : op->getOperands())
    state.addOperands(getVector(operand));
  state.addTypes(getVectorTypes(op->getResultTypes()));
  state.addAttributes(op->getAttrs());
  for (auto [result, wide] : llvm::zip(op->getResults(), b.create(state)->getResults()))
    define(result, {wide});
  return true;
}

bool Widener::widenLoad(memref::LoadOp load) {
  if (!isStoredAsVector(load.getMemRef()))
    return false;
  SmallVector<Lanes> indices = lookupAll(load.getIndices());
  define(load, {LaneMemory(b, lookup(load.getMemRef()).value, indices, count).load(mask)});
  return true;
}

bool Widener::widenStore(memref::StoreOp store) {
  if (mask || !isStoredAsVector(store.getMemRef()) || known.contains(store.getMemRef()))
    return false;
  SmallVector<Lanes> indices = lookupAll(store.getIndices());
  LaneMemory memory(b, store.getMemRef(), indices, count);
  if (!memory.isStorable())
    return false;
  memory.store(getVector(store.getValue()));
  return true;
}

bool Widener::widenBranch(Block &branch, SmallVectorImpl<Value> &results) {
  if (widen(branch))
    return false;
  for (Value result : branch.getTerminator()->getOperands())
    results.push_back(getVector(result));
  return true;
}

bool Widener::widenUnderMask(Block &branch, Value condition, SmallVectorImpl<Value> &results) {
  llvm::SaveAndRestore inner(mask, mask ? arith::AndIOp::create(b, mask, condition) : condition);
  if (llvm::all_of(branch, [](Operation &op) { return isPure(&op); }))
    return widenBranch(branch, results);

  Value bits = vector::BitCastOp::create(b, VectorType::get(1, b.getIntegerType(count)), mask);
  Value any = b.compare(Predicate::ne, vector::ExtractOp::create(b, bits, 0),
                        arith::ConstantOp::create(b, b.getZeroAttr(b.getIntegerType(count))));
  SmallVector<Type> types = getVectorTypes(branch.getTerminator()->getOperandTypes());
  auto guarded = scf::IfOp::create(b, types, any, /*withElseRegion=*/true);
  llvm::append_range(results, guarded.getResults());

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(guarded.elseBlock());
  scf::YieldOp::create(b, llvm::map_to_vector(types, [&](Type type) -> Value {
                         return arith::ConstantOp::create(b, b.getZeroAttr(type));
                       }));
  b.setInsertionPointToStart(guarded.thenBlock());
  SmallVector<Value> taken;
  if (!widenBranch(branch, taken))
    return false;
  scf::YieldOp::create(b, taken);
  return true;
}

bool Widener::widenIf(scf::IfOp branch) {
  if (branch.getNumResults() == 0 || !llvm::all_of(branch.getResultTypes(), isNumber))
    return false;

  if (Lanes condition = lookup(branch.getCondition()); condition.isUniform()) {
    auto wide = scf::IfOp::create(b, getVectorTypes(branch.getResultTypes()), condition.value,
                                  /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    for (auto [from, to] : llvm::zip(branch->getRegions(), wide->getRegions())) {
      b.setInsertionPointToStart(&to.front());
      SmallVector<Value> results;
      if (!widenBranch(from.front(), results))
        return false;
      scf::YieldOp::create(b, results);
    }
    for (auto [result, vector] : llvm::zip(branch.getResults(), wide.getResults()))
      define(result, {vector});
    return true;
  }

  Value condition = getVector(branch.getCondition());
  Value opposite = arith::XOrIOp::create(
      b, condition, buildSplat(b, arith::ConstantIntOp::create(b, 1, 1), count));
  SmallVector<Value> ifTrue, ifFalse;
  if (!widenUnderMask(*branch.thenBlock(), condition, ifTrue) ||
      !widenUnderMask(*branch.elseBlock(), opposite, ifFalse))
    return false;
  for (auto [result, yes, no] : llvm::zip(branch.getResults(), ifTrue, ifFalse))
    define(result, {arith::SelectOp::create(b, condition, yes, no)});
  return true;
}
