// Functions that fold tensors along axes. The order of a float sum is released behaviour: see
// docs/language.md.

#include "Builtins/Builtin.h"
#include "Semantics/Iteration.h"

#include <limits>

using namespace mlir;

namespace pipec::frontend {

static constexpr double kInfinity = std::numeric_limits<double>::infinity();
static constexpr int64_t kPartialSums = 16;
/// How many scalars a loop takes at once, where their order does not matter.
static constexpr int64_t kBlockSize = 32;

namespace {
/// The argument `x`, with its axes in two sets.
class Reduction {
public:
  /// Takes in a scalar, whose place among those that are folded together is `position`.
  using Step = function_ref<Terms(ArrayRef<Term> state, Term scalar, Term position)>;

  Reduction(Emitter &e, const Call &call, bool takesAxes = true);

  Type getScalarType() const { return x.getScalarType(); }
  Term getCount() const { return multiply(e, folded); }
  void requireItems();
  Object build(ArrayRef<Term> initial, Step step, function_ref<Object(ArrayRef<Term>)> finish,
               int64_t blockSize = 1) const;
  Object buildRunningSum(Type accumulator, Type result) const;

private:
  /// The indices of a scalar, from those along each set of axes.
  Terms merge(ArrayRef<Term> keptAt, ArrayRef<Term> foldedAt) const;
  Term read(ArrayRef<Term> at) const { return e.term(at.empty() ? x : extract(e, x, at)); }

  Emitter &e;
  const Call &call;
  Object x;
  SmallVector<bool> isFolded;
  Terms kept, folded;
};
} // namespace

Reduction::Reduction(Emitter &e, const Call &call, bool takesAxes)
    : e(e), call(call), x(call.getArray("x")), isFolded(x.getRank(), !call.has("axis")) {
  if (isString(x.getScalarType()))
    call.reject("x", "numbers or bools", describe(x));
  if (call.has("axis") && takesAxes && call["axis"].hasMembers()) {
    for (Term axis : call.getIndices("axis")) {
      if (!axis.getConstant())
        call.reject("axis", "constants", "known only at run time");
      if (std::exchange(isFolded[call.resolveAxis(*axis.getConstant(), x.getRank())], true))
        call.reject("axis", "different axes",
                    phrase("a list with ", *axis.getConstant(), " twice"));
    }
  } else if (call.has("axis")) {
    isFolded[call.resolveAxis(call.getConstant("axis"), x.getRank())] = true;
  }
  for (auto [extent, folds] : llvm::zip(getExtents(e, x), isFolded))
    (folds ? folded : kept).push_back(extent);
}

void Reduction::requireItems() {
  Term hasItems = e.constant(e.builder.getI1Type(), 1);
  for (Term extent : folded)
    hasItems = hasItems & (extent > 0);
  x = guard(e, x, hasItems,
            phrase("'", call.getName(), "' needs at least one item, but the shape is ",
                   getShapeFormat(x.getRank())),
            getExtents(e, x));
}

Terms Reduction::merge(ArrayRef<Term> keptAt, ArrayRef<Term> foldedAt) const {
  Terms at;
  for (bool folds : isFolded)
    at.push_back((folds ? foldedAt : keptAt).consume_front());
  return at;
}

Object Reduction::build(ArrayRef<Term> initial, Step step,
                        function_ref<Object(ArrayRef<Term>)> finish, int64_t blockSize) const {
  bool isContiguous = x.isTensor() && isFolded.back();
  bool keepsAxes = call.getFlag("keepdims");
  Terms extents = keepsAxes ? merge(kept, Terms(folded.size(), e.index(1))) : kept;
  return generate(e, extents, [&](ArrayRef<Term> outputAt) {
    Terms keptAt;
    for (auto [axis, index] : llvm::enumerate(outputAt))
      if (!keepsAxes || !isFolded[axis])
        keptAt.push_back(index);
    return finish(iterate(
        e, folded, initial,
        [&](ArrayRef<Term> at, ArrayRef<Term> state) {
          return step(state, read(merge(keptAt, at)), linearize(e, at, folded));
        },
        isContiguous ? blockSize : 1));
  });
}

static Term convert(Emitter &e, Term scalar, Type from, Type to) {
  return e.term(castTo(e, {scalar, from}, to));
}

Object Reduction::buildRunningSum(Type accumulator, Type result) const {
  bool isFlat = kept.empty();
  Object sums = createEmpty(e, isFlat ? Terms{getCount()} : merge(kept, folded), result);
  auto sumLine = [&](ArrayRef<Term> keptAt, ArrayRef<Term> outer) {
    Term zero = isFloat(accumulator) ? e.floatConstant(accumulator, -0.0) : e.i64(0);
    Terms last = iterate(e, folded, {outer[0], zero}, [&](ArrayRef<Term> at, ArrayRef<Term> state) {
      Terms from = merge(keptAt, at);
      Term total = state[1] + convert(e, read(from), getScalarType(), accumulator);
      Box place{isFlat ? Terms{linearize(e, at, folded)} : from, {}};
      Object filled =
          insertBox(e, {state[0], result}, place, castTo(e, {total, accumulator}, result));
      return Terms{e.term(filled), total};
    });
    return Terms{last[0]};
  };
  ++e.generics;
  return {iterate(e, kept, e.term(sums), sumLine).front(), result};
}

/// Adds in i64 or f64, and passes the total to `finish`.
static Object add(Emitter &e, const Reduction &reduction, Type accumulator,
                  function_ref<Object(Term)> finish) {
  Type scalar = reduction.getScalarType();
  if (!isFloat(accumulator))
    return reduction.build(
        e.i64(0),
        [&](ArrayRef<Term> total, Term x, Term) {
          return Terms{total[0] + convert(e, x, scalar, accumulator)};
        },
        [&](ArrayRef<Term> total) { return finish(total[0]); }, kBlockSize);

  // The partial sums take turns. Adding -0 changes nothing, so it folds away.
  Term nothing = e.floatConstant(accumulator, -0.0);
  if (scalar.getIntOrFloatBitWidth() < 64)
    return reduction.build(
        Terms(kPartialSums, nothing),
        [&](ArrayRef<Term> partials, Term x, Term) {
          Terms next(partials.drop_front());
          next.push_back(convert(e, x, scalar, accumulator) + partials.front());
          return next;
        },
        [&](ArrayRef<Term> partials) {
          Term total = nothing;
          for (Term partial : partials)
            total = total + partial;
          return finish(total + 0);
        },
        kPartialSums);

  // There is no wider type, so the rounding errors are summed apart.
  return reduction.build(
      {nothing, nothing.like(0)},
      [&](ArrayRef<Term> state, Term x, Term) {
        auto [total, error] = addExactly(state[0], convert(e, x, scalar, accumulator));
        return Terms{total, state[1] + error};
      },
      [&](ArrayRef<Term> state) {
        return finish(state[0] + state[1].equals(state[1]).select(state[1], 0));
      });
}

static Type getAccumulator(Emitter &e, Type scalar) {
  return e.getType(isFloat(scalar) ? "f64" : "i64");
}

static Type getSumType(Emitter &e, Type scalar) {
  return isFloat(scalar) ? scalar : e.builder.getI64Type();
}

static Object sum(Emitter &e, const Call &call) {
  Reduction reduction(e, call);
  Type scalar = reduction.getScalarType();
  Type accumulator = getAccumulator(e, scalar);
  return add(e, reduction, accumulator,
             [&](Term total) { return castTo(e, {total, accumulator}, getSumType(e, scalar)); });
}

static Object mean(Emitter &e, const Call &call) {
  Reduction reduction(e, call);
  Type scalar = reduction.getScalarType();
  Type f64 = e.builder.getF64Type();
  Type accumulator = scalar.isInteger(64) ? f64 : getAccumulator(e, scalar);
  Term count = e.term(castTo(e, e.toObject(reduction.getCount()), f64));
  return add(e, reduction, accumulator, [&](Term total) {
    return castTo(e, {convert(e, total, accumulator, f64) / count, f64},
                  isFloat(scalar) ? scalar : f64);
  });
}

static Object runningSum(Emitter &e, const Call &call) {
  Reduction reduction(e, call, /*takesAxes=*/false);
  Type scalar = reduction.getScalarType();
  return reduction.buildRunningSum(getAccumulator(e, scalar), getSumType(e, scalar));
}

/// The least or the greatest value of a type.
static Term getLimit(Emitter &e, Type scalar, bool isGreatest) {
  if (isFloat(scalar))
    return e.floatConstant(scalar, isGreatest ? kInfinity : -kInfinity);
  return e.constant(scalar, isGreatest ? getRange(scalar).second : getRange(scalar).first);
}

template <bool IsMax>
static Object extreme(Emitter &e, const Call &call) {
  Reduction reduction(e, call);
  reduction.requireItems();
  Type scalar = reduction.getScalarType();
  return reduction.build(
      getLimit(e, scalar, !IsMax),
      [&](ArrayRef<Term> best, Term x, Term) {
        return Terms{IsMax ? greater(best[0], x, scalar) : lesser(best[0], x, scalar)};
      },
      [&](ArrayRef<Term> best) { return Object(best[0], scalar); }, kBlockSize);
}

/// The first of the greatest scalars, among which NaN is the greatest of all.
static Object argmax(Emitter &e, const Call &call) {
  Reduction reduction(e, call, /*takesAxes=*/false);
  reduction.requireItems();
  Type scalar = reduction.getScalarType();
  return reduction.build(
      {getLimit(e, scalar, /*isGreatest=*/false), e.i64(0)},
      [&](ArrayRef<Term> best, Term x, Term position) {
        Term wins = isSigned(scalar) ? best[0] < x : best[0].isBelow(x);
        if (isFloat(scalar))
          wins = wins | (x.differs(x) & best[0].equals(best[0]));
        return Terms{wins.select(x, best[0]), wins.select(e.toI64(position), best[1])};
      },
      [&](ArrayRef<Term> best) { return e.toObject(best[1]); });
}

template <bool IsAll>
static Object quantify(Emitter &e, const Call &call) {
  Reduction reduction(e, call);
  Type i1 = e.builder.getI1Type();
  return reduction.build(
      e.constant(i1, IsAll ? 1 : 0),
      [&](ArrayRef<Term> holds, Term x, Term) {
        return Terms{IsAll ? holds[0] & x.differs(0) : holds[0] | x.differs(0)};
      },
      [&](ArrayRef<Term> holds) { return Object(holds[0], i1); }, kBlockSize);
}

ArrayRef<Builtin> getReductions() {
  static constexpr StringRef kSignature = "(x, axis = ?, keepdims = false)";
  static constexpr Builtin kTable[] = {
      {"sum", kSignature, sum},
      {"mean", kSignature, mean},
      {"min", kSignature, extreme<false>},
      {"max", kSignature, extreme<true>},
      {"argmax", kSignature, argmax},
      {"any", kSignature, quantify<false>},
      {"all", kSignature, quantify<true>},
      {"cumsum", "(x, axis = ?)", runningSum},
  };
  return kTable;
}

} // namespace pipec::frontend
