// Loads and stores the elements of a tile with as few instructions as their addresses allow.
//
// A lane's place in a buffer is written as a polynomial, modulo 2^32, of the values that it comes
// from. That is exact, since the place is below 2^31. Lanes whose polynomials differ only by a
// constant are neighbours, and the coefficients show how they are aligned. Where a condition that
// all lanes share hides that, as a flip does, each of its two cases gets loads of its own.

#include "WideAccess.h"

#include "Threads.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>

using namespace mlir;
using namespace pipec;
using namespace pipec::device;
using kernel::KernelBuilder;

namespace {

/// The sorted numbers of the unknowns that are multiplied.
using Monomial = std::vector<unsigned>;
using Polynomial = std::map<Monomial, uint32_t>;

void addTo(Polynomial &sum, const Monomial &term, uint32_t coefficient) {
  sum[term] += coefficient;
  if (sum[term] == 0)
    sum.erase(term);
}

Polynomial constant(int64_t number) {
  Polynomial result;
  addTo(result, {}, static_cast<uint32_t>(number));
  return result;
}

/// `sum + lhs * rhs`.
Polynomial multiplyAdd(Polynomial sum, const Polynomial &lhs, const Polynomial &rhs) {
  for (const auto &[left, leftCoefficient] : lhs)
    for (const auto &[right, rightCoefficient] : rhs) {
      Monomial term;
      std::ranges::merge(left, right, std::back_inserter(term));
      addTo(sum, term, leftCoefficient * rightCoefficient);
    }
  return sum;
}

bool hasLowWord(Type type) { return type.isIndex() || type.getIntOrFloatBitWidth() >= 32; }

/// The places of the lanes in a buffer, if `condition` is taken to be `assumed`.
class Places {
public:
  Places(Value buffer, LaneIndices indices, Value condition = {}, bool assumed = false)
      : buffer(buffer.getDefiningOp<memref::ReinterpretCastOp>()), condition(condition),
        assumed(assumed), laneCount(indices.size()) {
    for (auto [lane, own] : llvm::enumerate(indices)) {
      Polynomial place = expand(this->buffer.getMixedOffsets().front());
      for (auto [index, stride] : llvm::zip(own, this->buffer.getMixedStrides())) {
        Polynomial steps = expand(index);
        place = multiplyAdd(place, steps, expand(stride));
      }
      auto shift = static_cast<int32_t>(place[{}]);
      place.erase(Monomial());
      groups[place][shift].push_back(lane);
    }
  }

  /// The condition of several selects that the places depend on, or null.
  Value findSharedCondition() const {
    DenseSet<Value> seen;
    for (Value unknown : unknowns)
      if (auto select = unknown.getDefiningOp<arith::SelectOp>();
          select && !seen.insert(select.getCondition()).second)
        return select.getCondition();
    return {};
  }

  size_t countGroups() const { return groups.size(); }

  SmallVector<Value> load(KernelBuilder &b) const {
    SmallVector<Value> values(laneCount);
    forEachRun(b, [&](Value memory, Value place, ArrayRef<const Lanes *> run) {
      Type stored = getStoredType();
      Value wide;
      if (run.size() > 1)
        wide = vector::LoadOp::create(b, VectorType::get(run.size(), stored), memory, place,
                                      /*nontemporal=*/false, getAlignment(run.size()));
      for (auto [position, lanes] : llvm::enumerate(run)) {
        Value value = wide ? Value(vector::ExtractOp::create(b, wide, int64_t(position)))
                           : Value(memref::LoadOp::create(b, memory, place));
        if (stored != getScalarType())
          value = arith::TruncIOp::create(b, getScalarType(), value);
        for (size_t lane : *lanes)
          values[lane] = value;
      }
    });
    return values;
  }

  void store(KernelBuilder &b, ArrayRef<Value> values) const {
    forEachRun(b, [&](Value memory, Value place, ArrayRef<const Lanes *> run) {
      Type stored = getStoredType();
      auto items = llvm::map_to_vector(run, [&](const Lanes *lanes) -> Value {
        Value value = values[lanes->front()];
        return stored == getScalarType() ? value : arith::ExtUIOp::create(b, stored, value);
      });
      if (run.size() == 1) {
        memref::StoreOp::create(b, items.front(), memory, place);
        return;
      }
      Value wide = vector::FromElementsOp::create(b, VectorType::get(run.size(), stored), items);
      vector::StoreOp::create(b, wide, memory, place, /*nontemporal=*/false,
                              getAlignment(run.size()));
    });
  }

  Type getScalarType() const {
    return cast<MemRefType>(buffer->getResultTypes()[0]).getElementType();
  }

private:
  using Lanes = SmallVector<size_t, 1>;

  /// A vector of bools would be packed into bits.
  Type getStoredType() const {
    Type scalar = getScalarType();
    return scalar.isInteger(1) ? IntegerType::get(scalar.getContext(), 8) : scalar;
  }

  int64_t getElementBytes() const { return kernel::getStorageBytes(getScalarType()); }

  llvm::Align getAlignment(size_t count) const { return llvm::Align(count * getElementBytes()); }

  Polynomial expand(OpFoldResult number) {
    if (std::optional<int64_t> known = getConstantIntValue(number))
      return constant(*known);
    auto value = cast<Value>(number);
    if (auto found = expansions.find(value); found != expansions.end())
      return found->second;
    constexpr size_t kMostTerms = 16;
    std::optional<Polynomial> result = expandDefinition(value.getDefiningOp());
    if (!result || result->size() > kMostTerms ||
        llvm::any_of(*result, [](const auto &term) { return term.first.size() > kMostTerms; })) {
      result = Polynomial{{Monomial{static_cast<unsigned>(unknowns.size())}, 1}};
      unknowns.push_back(value);
    }
    return expansions[value] = *result;
  }

  std::optional<Polynomial> expandDefinition(Operation *op) {
    if (isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
      Polynomial lhs = expand(op->getOperand(0)), rhs = expand(op->getOperand(1));
      if (isa<arith::MulIOp>(op))
        return multiplyAdd({}, lhs, rhs);
      return multiplyAdd(lhs, rhs, constant(isa<arith::AddIOp>(op) ? 1 : -1));
    }
    if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
                        arith::TruncIOp>(op) &&
        hasLowWord(op->getOperand(0).getType()))
      return expand(op->getOperand(0));
    if (auto select = dyn_cast_or_null<arith::SelectOp>(op);
        select && select.getCondition() == condition)
      return expand(assumed ? select.getTrueValue() : select.getFalseValue());
    return std::nullopt;
  }

  Value build(KernelBuilder &b, const Polynomial &polynomial, int32_t shift) const {
    Type word = b.getI32Type();
    auto number = [&](uint32_t n) -> Value {
      return arith::ConstantIntOp::create(b, static_cast<int32_t>(n), 32);
    };
    auto narrow = [&](Value value) -> Value {
      if (value.getType().isIndex())
        return arith::IndexCastOp::create(b, word, value);
      return value.getType() == word ? value : arith::TruncIOp::create(b, word, value);
    };
    Value sum = number(shift);
    for (const auto &[term, coefficient] : polynomial) {
      Value product = number(coefficient);
      for (unsigned unknown : term)
        product = b.multiply(narrow(unknowns[unknown]), product);
      sum = b.add(sum, product);
    }
    return arith::IndexCastUIOp::create(b, b.getIndexType(), sum);
  }

  /// Visits the aligned runs of places, each with the lanes of each of its places.
  void
  forEachRun(KernelBuilder &b,
             function_ref<void(Value memory, Value place, ArrayRef<const Lanes *>)> visit) const {
    auto whole = buffer->getOperand(0).getDefiningOp<kernel::ViewOp>();
    Value memory =
        b.view(whole.getAddress(), MemRefType::get(ShapedType::kDynamic, getStoredType()),
               whole.getDynamicSizes());
    for (const auto &[polynomial, shifts] : groups) {
      uint32_t bits = kWidestAccess / getElementBytes();
      for (uint32_t coefficient : llvm::make_second_range(polynomial))
        bits |= coefficient;
      Value first = build(b, polynomial, shifts.begin()->first);
      for (auto next = shifts.begin(); next != shifts.end();) {
        int32_t shift = next->first;
        size_t longest = size_t{1} << llvm::countr_zero(bits | static_cast<uint32_t>(shift));
        SmallVector<const Lanes *> run;
        for (auto each = next;
             each != shifts.end() && run.size() < longest && each->first == shift + std::ssize(run);
             ++each)
          run.push_back(&each->second);
        run.resize(llvm::bit_floor(run.size()));
        // Two places in one buffer are less than 2^31 apart, whichever comes first.
        auto distance = static_cast<int32_t>(int64_t{shift} - shifts.begin()->first);
        visit(memory, b.add(first, b.index(distance)), run);
        std::advance(next, run.size());
      }
    }
  }

  memref::ReinterpretCastOp buffer;
  Value condition;
  bool assumed;
  size_t laneCount;
  SmallVector<Value> unknowns;
  DenseMap<Value, Polynomial> expansions;
  /// The lanes, by the varying and then the constant part of their place.
  std::map<Polynomial, std::map<int32_t, Lanes>> groups;
};

} // namespace

bool device::isParameterBuffer(Value buffer) {
  auto cast = buffer.getDefiningOp<memref::ReinterpretCastOp>();
  return cast && cast.getSource().getDefiningOp<kernel::ViewOp>();
}

SmallVector<Value> device::loadWide(KernelBuilder &b, Value buffer, LaneIndices indices) {
  Places places(buffer, indices);
  Value condition = places.findSharedCondition();
  if (!condition)
    return places.load(b);
  Places ifTrue(buffer, indices, condition, true), ifFalse(buffer, indices, condition, false);
  if (std::min(ifTrue.countGroups(), ifFalse.countGroups()) >= places.countGroups())
    return places.load(b);
  auto choice = scf::IfOp::create(b, SmallVector<Type>(indices.size(), places.getScalarType()),
                                  condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(b, ifTrue.load(b));
  b.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(b, ifFalse.load(b));
  return choice.getResults();
}

void device::storeWide(KernelBuilder &b, ArrayRef<Value> values, Value buffer,
                       LaneIndices indices) {
  Places(buffer, indices).store(b, values);
}
