// Scalar arithmetic, checks, regions and draws.

#include "Semantics/Emitter.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::arith;

namespace pipec::frontend {

std::optional<int64_t> Term::getConstant() const { return getConstantIntValue(value); }

Term Term::like(int64_t number) const { return emitter->constant(getType(), number); }

Term Term::operator+(Operand other) const {
  return isFloat(getType()) ? apply<AddFOp>(other) : apply<AddIOp>(other);
}
Term Term::operator-(Operand other) const {
  return isFloat(getType()) ? apply<SubFOp>(other) : apply<SubIOp>(other);
}
Term Term::operator*(Operand other) const {
  return isFloat(getType()) ? apply<MulFOp>(other) : apply<MulIOp>(other);
}
Term Term::operator/(Operand other) const {
  return isFloat(getType()) ? apply<DivFOp>(other) : apply<DivSIOp>(other);
}
Term Term::operator%(Operand other) const {
  return isFloat(getType()) ? apply<RemFOp>(other) : apply<RemSIOp>(other);
}
Term Term::operator&(Operand other) const { return apply<AndIOp>(other); }
Term Term::operator|(Operand other) const { return apply<OrIOp>(other); }
Term Term::operator^(Operand other) const { return apply<XOrIOp>(other); }

Term Term::compare(CmpIPredicate integers, CmpFPredicate floats, Operand other) const {
  if (isFloat(getType()))
    return emitter->fold<CmpFOp>(floats, value, resolve(other));
  return emitter->fold<CmpIOp>(integers, value, resolve(other));
}
Term Term::operator<(Operand other) const {
  return compare(CmpIPredicate::slt, CmpFPredicate::OLT, other);
}
Term Term::operator<=(Operand other) const {
  return compare(CmpIPredicate::sle, CmpFPredicate::OLE, other);
}
Term Term::operator>(Operand other) const {
  return compare(CmpIPredicate::sgt, CmpFPredicate::OGT, other);
}
Term Term::operator>=(Operand other) const {
  return compare(CmpIPredicate::sge, CmpFPredicate::OGE, other);
}
Term Term::equals(Operand other) const {
  return compare(CmpIPredicate::eq, CmpFPredicate::OEQ, other);
}
Term Term::differs(Operand other) const {
  return compare(CmpIPredicate::ne, CmpFPredicate::UNE, other);
}
Term Term::isBelow(Operand other) const {
  return compare(CmpIPredicate::ult, CmpFPredicate::OLT, other);
}

Term Term::min(Operand other) const {
  return isFloat(getType()) ? apply<MinimumFOp>(other) : apply<MinSIOp>(other);
}
Term Term::max(Operand other) const {
  return isFloat(getType()) ? apply<MaximumFOp>(other) : apply<MaxSIOp>(other);
}

Term Term::select(Term then, Operand otherwise) const {
  return emitter->fold<SelectOp>(value, then.value, then.resolve(otherwise));
}

std::pair<Term, Term> addExactly(Term a, Term b) {
  Term sum = a + b;
  Term partOfB = sum - a;
  Term lostOfA = a - (sum - partOfB);
  return {sum, lostOfA + (b - partOfB)};
}

Location Emitter::locate(Position at) const {
  return FileLineColLoc::get(builder.getContext(), at.file, at.line, at.column);
}

Term Emitter::constant(Type type, int64_t number) {
  if (isFloat(type))
    return floatConstant(type, static_cast<double>(number));
  APInt bits = APInt(64, number).trunc(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  return term(create<ConstantOp>(builder.getIntegerAttr(getSignless(type), bits)));
}

Term Emitter::floatConstant(Type type, double number) {
  return term(create<ConstantOp>(builder.getFloatAttr(type, number)));
}

static Term castIndex(Emitter &emitter, Term number, Type type) {
  if (number.getType() == type)
    return number;
  auto cast = Value(number).getDefiningOp<IndexCastOp>();
  if (cast && cast.getIn().getType() == type)
    return emitter.term(cast.getIn());
  return emitter.fold<IndexCastOp>(type, number);
}

Term Emitter::toIndex(Term number) { return castIndex(*this, number, builder.getIndexType()); }
Term Emitter::toI64(Term number) { return castIndex(*this, number, builder.getI64Type()); }

Term Emitter::require(Value value, Term condition, StringRef message, ArrayRef<Term> details) {
  std::optional<int64_t> holds = condition.getConstant();
  if (holds.value_or(0) != 0)
    return term(value);

  // Details that are constants go into the text.
  std::string text;
  SmallVector<Value> unknown;
  for (Term detail : details) {
    auto [before, after] = message.split("{}");
    std::optional<int64_t> known = detail.getConstant();
    text += known ? phrase(before, *known) : phrase(before, "{}");
    if (!known)
      unknown.push_back(toI64(detail));
    message = after;
  }
  text += message;
  if (holds && !isUnreachable) {
    for (size_t slot = 0; (slot = text.find("{}")) != std::string::npos;)
      text.replace(slot, 2, "?");
    fail(text);
  }
  return term(create<RequireOp>(value.getType(), value, condition, text, unknown));
}

void Emitter::splice(Block &block) {
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(), block.getOperations());
}

Term Emitter::choose(Term condition, function_ref<Term()> then, function_ref<Term()> otherwise) {
  Block blocks[2];
  Type type;
  for (auto [block, build] : {std::pair{&blocks[0], then}, {&blocks[1], otherwise}}) {
    Inside inside(*this, *block);
    type = create<scf::YieldOp>(Value(build())).getOperand(0).getType();
  }
  auto branch =
      create<scf::IfOp>(TypeRange(type), condition, /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [region, block] : llvm::zip(branch->getRegions(), blocks)) {
    Inside inside(*this, region.front());
    splice(block);
  }
  return term(branch.getResult(0));
}

Value Emitter::getKey(StringRef user) {
  if (!draws.key)
    fail("'", user, "' needs an element's random key, so it can be called only inside 'map'",
         " or the function of another operator");
  return draws.key;
}

Value Emitter::takeSites(StringRef user, int64_t count) {
  Value key = create<SiteOp>(getKey(user), draws.nextSite);
  draws.nextSite += count;
  return key;
}

void Emitter::reach(int levels) {
  deepestRegion = std::max(deepestRegion, regionDepth + levels);
  if (deepestRegion > kMaxRegionDepth)
    failFatally(position, "branches, loops and calls are nested more than ", kMaxRegionDepth,
                " levels deep");
}

void Emitter::beginStage(StringRef name) {
  if (!allowsDatasets)
    fail("'", name, "' makes a dataset, which cannot be done inside 'map', a loop, or an 'if' ",
         "whose condition is not a constant");
  if (++stages > kMaxStages)
    failFatally(position, "the pipeline has more than ", kMaxStages, " stages");
}

void LoopDraws::enter(Term count) {
  if (!outer.key)
    return;
  Value site = emitter.create<SiteOp>(outer.key, outer.nextSite);
  emitter.draws.key = keys.emplace_back(emitter.create<IterationOp>(site, count));
}

void LoopDraws::finish() {
  bool drew = emitter.draws.nextSite > 0;
  for (IterationOp key : drew ? ArrayRef<IterationOp>() : keys) {
    Operation *site = key.getKey().getDefiningOp();
    key.getResult().replaceAllUsesWith(outer.key);
    key.erase();
    site->erase();
  }
  emitter.draws = {outer.key, outer.nextSite + (drew ? 1 : 0)};
}

} // namespace pipec::frontend
