// Functions that fold tensors along axes. The order of a float sum is released behaviour: see
// docs/language.md.

#include "Builtins/Reductions.h"

#include "Builtins/Builtin.h"
#include "Semantics/Gradients.h"
#include "Semantics/Iteration.h"
#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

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

  enum class Takes { Axis, AxisAndKeepdims, AxesAndKeepdims };

  Reduction(Emitter &e, const Call &call, Takes takes = Takes::AxesAndKeepdims);
  Reduction(Emitter &e, const Object &x, ArrayRef<int64_t> axes);

  Type getScalarType() const { return x.getScalarType(); }
  Term getCount() const { return multiply(e, folded); }
  bool isContiguous() const { return x.isTensor() && isFolded.back(); }
  void requireItems(StringRef function);
  /// One result from each set of scalars that are folded together, by the indices of the set.
  Object generateEach(function_ref<Object(ArrayRef<Term> keptAt)> fold) const;
  Object build(ArrayRef<Term> initial, Step step, function_ref<Object(ArrayRef<Term>)> finish,
               int64_t blockSize = 1) const;
  Object buildRunningSum(Type accumulator, Type result) const;
  /// The sum as one op, if a gradient needs to see it so.
  std::optional<Object> deferSum(bool isMean) const;
  Object findFirstGreatest() const;

private:
  void splitExtents();
  /// The indices of a scalar, from those along each set of axes.
  Terms merge(ArrayRef<Term> keptAt, ArrayRef<Term> foldedAt) const;
  Term read(ArrayRef<Term> at) const { return e.term(at.empty() ? x : extract(e, x, at)); }

  Emitter &e;
  Object x;
  SmallVector<bool> isFolded;
  Terms kept, folded;
  bool keepsAxes = false;
};
} // namespace

Reduction::Reduction(Emitter &e, const Call &call, Takes takes)
    : e(e), x(call.getArray("x")), isFolded(x.getRank(), !call.has("axis")) {
  if (isString(x.getScalarType()))
    call.reject("x", "numbers or bools", describe(x));
  if (call.has("axis") && takes == Takes::AxesAndKeepdims && call["axis"].hasMembers()) {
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
  keepsAxes = takes != Takes::Axis && call.getFlag("keepdims");
  splitExtents();
}

Reduction::Reduction(Emitter &e, const Object &x, ArrayRef<int64_t> axes)
    : e(e), x(x), isFolded(x.getRank()) {
  for (int64_t axis : axes)
    isFolded[axis] = true;
  splitExtents();
}

void Reduction::splitExtents() {
  for (auto [extent, folds] : llvm::zip(getExtents(e, x), isFolded))
    (folds ? folded : kept).push_back(extent);
}

void Reduction::requireItems(StringRef function) {
  Term hasItems = e.constant(e.builder.getI1Type(), 1);
  for (Term extent : folded)
    hasItems = hasItems & (extent > 0);
  x = guard(e, x, hasItems,
            phrase("'", function, "' needs at least one item, but the shape is ",
                   getShapeFormat(x.getRank())),
            getExtents(e, x));
}

Terms Reduction::merge(ArrayRef<Term> keptAt, ArrayRef<Term> foldedAt) const {
  Terms at;
  for (bool folds : isFolded)
    at.push_back((folds ? foldedAt : keptAt).consume_front());
  return at;
}

Object Reduction::generateEach(function_ref<Object(ArrayRef<Term>)> fold) const {
  Terms extents = keepsAxes ? merge(kept, Terms(folded.size(), e.index(1))) : kept;
  return generate(e, extents, [&](ArrayRef<Term> outputAt) {
    Terms keptAt;
    for (auto [axis, index] : llvm::enumerate(outputAt))
      if (!keepsAxes || !isFolded[axis])
        keptAt.push_back(index);
    return fold(keptAt);
  });
}

Object Reduction::build(ArrayRef<Term> initial, Step step,
                        function_ref<Object(ArrayRef<Term>)> finish, int64_t blockSize) const {
  return generateEach([&](ArrayRef<Term> keptAt) {
    return finish(iterate(
        e, folded, initial,
        [&](ArrayRef<Term> at, ArrayRef<Term> state) {
          return step(state, read(merge(keptAt, at)), linearize(e, at, folded));
        },
        isContiguous() ? blockSize : 1));
  });
}

std::optional<Object> Reduction::deferSum(bool isMean) const {
  if (!x.isTensor() || !isFloat(getScalarType()) || !awaitsGradient(e, x.getValue()))
    return std::nullopt;
  SmallVector<int64_t> axes;
  SmallVector<std::optional<unsigned>> others;
  for (auto [axis, folds] : llvm::enumerate(isFolded))
    if (folds)
      axes.push_back(static_cast<int64_t>(axis));
    else
      others.push_back(axis);
  Object total(e.create<calculus::SumOp>(x.getValue(), axes, isMean), getScalarType());
  e.generics += total.isTensor() ? 1 : 0;
  if (!keepsAxes)
    return total;
  Terms extents = merge(kept, Terms(folded.size(), e.index(1)));
  if (!total.isTensor())
    return broadcastTo(e, total, extents);
  return generate(e, extents, Input{total, others},
                  [](ArrayRef<Term>, ArrayRef<Object> scalars) { return scalars[0]; });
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

static Object buildTotal(Emitter &e, const Reduction &reduction) {
  Type scalar = reduction.getScalarType();
  Type accumulator = getAccumulator(e, scalar);
  return add(e, reduction, accumulator,
             [&](Term total) { return castTo(e, {total, accumulator}, getSumType(e, scalar)); });
}

static Object buildMean(Emitter &e, const Reduction &reduction) {
  Type scalar = reduction.getScalarType();
  Type f64 = e.builder.getF64Type();
  Type accumulator = scalar.isInteger(64) ? f64 : getAccumulator(e, scalar);
  Term count = e.term(castTo(e, e.toObject(reduction.getCount()), f64));
  return add(e, reduction, accumulator, [&](Term total) {
    return castTo(e, {convert(e, total, accumulator, f64) / count, f64},
                  isFloat(scalar) ? scalar : f64);
  });
}

Object buildSum(Emitter &e, const Object &x, ArrayRef<int64_t> axes, bool isMean) {
  return (isMean ? buildMean : buildTotal)(e, Reduction(e, x, axes));
}

template <bool IsMean>
static Object sum(Emitter &e, const Call &call) {
  Reduction reduction(e, call);
  if (std::optional<Object> deferred = reduction.deferSum(IsMean))
    return *deferred;
  return (IsMean ? buildMean : buildTotal)(e, reduction);
}

static Object runningSum(Emitter &e, const Call &call) {
  Reduction reduction(e, call, Reduction::Takes::Axis);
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
  reduction.requireItems(call.getName());
  Type scalar = reduction.getScalarType();
  return reduction.build(
      getLimit(e, scalar, !IsMax),
      [&](ArrayRef<Term> best, Term x, Term) {
        return Terms{IsMax ? greater(best[0], x, scalar) : lesser(best[0], x, scalar)};
      },
      [&](ArrayRef<Term> best) { return Object(best[0], scalar); }, kBlockSize);
}

/// A signed integer that orders scalars as `argmax` does: -0 equals 0, and NaN is the greatest.
static Term getOrderKey(Emitter &e, Term x, Type scalar) {
  Type integer = e.builder.getIntegerType(scalar.getIntOrFloatBitWidth());
  int64_t signBit = static_cast<int64_t>(~uint64_t{0} << (integer.getIntOrFloatBitWidth() - 1));
  if (!isFloat(scalar))
    return isSigned(scalar) ? x : x ^ signBit;
  auto toBits = [&](Value number) { return e.fold<arith::BitcastOp>(integer, number); };
  Term magnitude = toBits(x) & ~signBit;
  Term infinity = toBits(e.floatConstant(scalar, kInfinity));
  Term ordered = (toBits(x) < 0).select(magnitude.like(0) - magnitude, magnitude);
  return (magnitude > infinity).select(infinity + 1, ordered);
}

/// A maximum vectorises, and its place does not. So long runs are searched by blocks, and only the
/// first block that holds the greatest is searched again.
Object Reduction::findFirstGreatest() const {
  constexpr int64_t kSearchBlock = 64;
  bool goesByBlocks =
      isContiguous() && getCount().getConstant().value_or(INT64_MAX) >= 2 * kSearchBlock;
  return generateEach([&](ArrayRef<Term> keptAt) {
    auto keyAt = [&](ArrayRef<Term> at) {
      return getOrderKey(e, read(merge(keptAt, at)), getScalarType());
    };
    Term zero = e.index(0);
    Term first = keyAt(Terms(folded.size(), zero));
    if (!goesByBlocks) {
      auto compare = [&](ArrayRef<Term> at, ArrayRef<Term> best) {
        Term key = keyAt(at);
        Term place = (key > best[0]).select(e.toI64(linearize(e, at, folded)), best[1]);
        return Terms{key.max(best[0]), place};
      };
      return e.toObject(iterate(e, folded, {first, e.i64(0)}, compare)[1]);
    }

    enum : uint8_t { Greatest, Seen, Earlier, BlockStart, BestStart, BestEnd };
    auto take = [&](ArrayRef<Term> at, ArrayRef<Term> state) {
      Terms next(state);
      next[Greatest] = state[Greatest].max(keyAt(at));
      next[Seen] = linearize(e, at, folded) + 1;
      return next;
    };
    auto endBlock = [&](ArrayRef<Term> state) {
      Terms next(state);
      Term wins = state[Greatest] > state[Earlier];
      next[BestStart] = wins.select(state[BlockStart], state[BestStart]);
      next[BestEnd] = wins.select(state[Seen], state[BestEnd]);
      next[Earlier] = state[Greatest];
      next[BlockStart] = state[Seen];
      return next;
    };
    Terms found =
        iterate(e, folded, {first, zero, first, zero, zero, zero}, take, kSearchBlock, endBlock);

    auto searchBack = [&](ArrayRef<Term> back, ArrayRef<Term> place) {
      Term position = found[BestEnd] - 1 - back[0];
      return Terms{
          keyAt(delinearize(position, folded)).equals(found[Greatest]).select(position, place[0])};
    };
    return e.toObject(iterate(e, found[BestEnd] - found[BestStart], zero, searchBack)[0]);
  });
}

static Object argmax(Emitter &e, const Call &call) {
  Reduction reduction(e, call, Reduction::Takes::AxisAndKeepdims);
  reduction.requireItems(call.getName());
  return reduction.findFirstGreatest();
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
      {"sum", kSignature, sum<false>},     {"mean", kSignature, sum<true>},
      {"min", kSignature, extreme<false>}, {"max", kSignature, extreme<true>},
      {"argmax", kSignature, argmax},      {"any", kSignature, quantify<false>},
      {"all", kSignature, quantify<true>}, {"cumsum", "(x, axis = ?)", runningSum},
  };
  return kTable;
}

} // namespace pipec::frontend
