// Functions that read shapes, and that make and rearrange tensors.

#include "Builtins/Builtin.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static Object length(Emitter &e, const Call &call) {
  const Object &x = call["x"];
  if (x.is(Kind::List) || x.is(Kind::Tuple))
    return e.toObject(e.i64(static_cast<int64_t>(x.getItems().size())));
  if (x.isTensor())
    return e.toObject(getExtent(e, x, 0));
  if (std::optional<StringRef> text = getConstantText(x))
    return e.toObject(e.i64(static_cast<int64_t>(text->size())));
  if (!x.is(Kind::Value) || !isString(x.getType()))
    call.reject("x", "a tensor, a list, a tuple or a string");
  return e.toObject(e.term(e.create<LengthOp>(x.getValue())));
}

/// A list rather than a tensor, so that each static extent stays a constant.
static Object shape(Emitter &e, const Call &call) {
  std::vector<Object> extents;
  for (Term extent : getExtents(e, call.getArray("x")))
    extents.push_back(e.toObject(extent));
  return Object::ofMembers(Kind::List, std::move(extents));
}

static Object reshape(Emitter &e, const Call &call) {
  Object x = call.getArray("x");
  if (!x.isTensor())
    x = stackRows(e, x);
  Terms wanted = call.getShape("shape");
  auto isInferred = [](Term extent) { return extent.getConstant() == -1; };
  if (llvm::count_if(wanted, isInferred) > 1)
    e.fail("only one extent of 'reshape' can be -1");
  size_t inferred = llvm::find_if(wanted, isInferred) - wanted.begin();

  Terms source = getExtents(e, x);
  Term elements = multiply(e, source);
  Terms extents = wanted;
  if (inferred < extents.size())
    extents[inferred] = e.index(1);
  extents = checkExtents(e, extents);
  if (inferred < extents.size())
    extents[inferred] = elements / multiply(e, extents).max(1);
  Terms details = source;
  details.append(wanted);
  x = guard(e, x, multiply(e, extents).equals(elements),
            "cannot reshape " + getShapeFormat(source.size()) + " to " +
                getShapeFormat(wanted.size()),
            details);

  return generate(e, extents, [&](ArrayRef<Term> at) {
    Term flat = linearize(e, at, extents);
    Terms from(source.size());
    for (size_t axis = source.size() - 1; axis > 0; --axis) {
      Term extent = source[axis].max(1);
      from[axis] = flat.apply<arith::RemUIOp>(extent);
      flat = flat.apply<arith::DivUIOp>(extent);
    }
    from.front() = flat;
    return extract(e, x, from);
  });
}

static Object transpose(Emitter &e, const Call &call) {
  Object x = call.getTensor("x");
  auto rank = static_cast<int64_t>(x.getRank());
  Terms order;
  for (int64_t axis = rank - 1; axis >= 0; --axis)
    order.push_back(e.index(axis));
  if (call.has("axes"))
    order = call.getIndices("axes", rank);

  Input input{x, {}};
  input.axes.resize(rank);
  Terms extents;
  for (Term written : order) {
    if (!written.getConstant())
      call.reject("axes", "constants", "known only at run time");
    int64_t axis = *written.getConstant() + (*written.getConstant() < 0 ? rank : 0);
    if (axis < 0 || axis >= rank || input.axes[axis])
      call.reject(
          "axes", phrase("a permutation of 0 to ", rank - 1),
          phrase("a list with ", *written.getConstant(), axis < 0 || axis >= rank ? "" : " twice"));
    input.axes[axis] = extents.size();
    extents.push_back(getExtent(e, x, axis));
  }
  return generate(e, extents, input,
                  [](ArrayRef<Term>, ArrayRef<Object> scalars) { return scalars[0]; });
}

namespace {
struct Padding {
  Term before;
  Term end; ///< Where the padding after the data starts. Null if the axis has no padding.
};
} // namespace

/// Reads the input behind one test for each padded axis. `from` has the axes that are tested.
static Term readPadded(Emitter &e, const Object &x, Term filler, ArrayRef<Padding> paddings,
                       ArrayRef<Term> at, Terms from) {
  size_t axis = from.size();
  if (axis == at.size())
    return e.term(extract(e, x, from));
  const Padding &padding = paddings[axis];
  auto readInner = [&] {
    from.push_back(at[axis] - padding.before);
    return readPadded(e, x, filler, paddings, at, from);
  };
  if (!Value(padding.end))
    return readInner();
  Term started = at[axis] >= padding.before;
  return e.choose(started & (at[axis] < padding.end), readInner, [&] { return filler; });
}

static Object pad(Emitter &e, const Call &call) {
  Object x = call.getTensor("x");
  Type scalar = x.getScalarType();
  Object zero = isString(scalar) ? Object::ofText("") : Object::ofInteger(0);
  Term filler = e.term(call.has("value") ? call.getAs("value", scalar) : castTo(e, zero, scalar));

  Terms extents = getExtents(e, x);
  SmallVector<Padding> paddings;
  for (auto [pair, extent] : llvm::zip(call.getList("widths", x.getRank()), extents)) {
    Terms widths;
    for (const Object &given : getRows(e, pair, "each pair in 'widths' of 'pad'", 2)) {
      Term width = toIndex(e, given, "a width of 'pad'");
      widths.push_back(e.require(width, width.isBelow(kMaxElements + 1),
                                 "a width of 'pad' must be from 0 to 2^40, but is {}", width));
    }
    Term end = extent + widths[0];
    bool isPadded = widths[0].getConstant() != 0 || widths[1].getConstant() != 0;
    paddings.push_back({widths[0], isPadded ? end : Term()});
    extent = end + widths[1];
  }
  return generate(e, checkExtents(e, extents), [&](ArrayRef<Term> at) -> Object {
    return {readPadded(e, x, filler, paddings, at, {}), scalar};
  });
}

static Object fill(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getShape("shape"));
  return broadcastTo(e, call.getArray("value"), extents);
}

Term countSteps(Term start, Term stop, Term step) {
  Term rises = step > 0;
  Term low = rises.select(start, stop);
  Term high = rises.select(stop, start);
  Term stride = rises.select(step, step.like(0) - step);
  return (low < high).select((high - low - 1).apply<arith::DivUIOp>(stride) + 1, 0);
}

static Object arange(Emitter &e, const Call &call) {
  if (!call.has("start") && !call.has("stop"))
    e.fail("'arange' needs the argument 'stop'");
  SmallVector<StringRef> parameters{"start", "stop", "step"};
  llvm::erase_if(parameters, [&](StringRef parameter) { return !call.has(parameter); });
  SmallVector<Object> bounds = call.getUnified(parameters);
  Type type = bounds.front().getScalarType();
  for (auto [parameter, bound] : llvm::zip(parameters, bounds))
    if (!isNumber(bound.getType()))
      call.reject(parameter, "a number");
  if (!call.has("start") || !call.has("stop"))
    bounds.insert(bounds.begin(), Object(e.constant(type, 0), type));
  bounds.resize(3, Object(e.constant(type, 1), type));

  // The work is done in i64 or f64, where a narrow type's count cannot overflow.
  Type i64 = e.builder.getI64Type();
  Type wide = isFloat(type) ? e.builder.getF64Type() : i64;
  Term start = e.term(castTo(e, bounds[0], wide));
  Term stop = e.term(castTo(e, bounds[1], wide));
  Term step = e.term(castTo(e, bounds[2], wide));
  step = e.require(step, step.differs(0), "the step of 'arange' cannot be 0");
  Term count =
      isFloat(type)
          ? e.term(castTo(e, {e.fold<math::CeilOp>(Value((stop - start) / step)), wide}, i64))
                .max(0)
          : countSteps(start, stop, step)
                .apply<arith::MinUIOp>(std::numeric_limits<int64_t>::max());
  return generate(e, checkExtents(e, e.toIndex(count)), [&](ArrayRef<Term> at) {
    return castTo(e, {e.term(castTo(e, e.toObject(at[0]), wide)) * step + start, wide}, type);
  });
}

static Object stack(Emitter &e, const Call &call) {
  SmallVector<Object> rows = call.getList("values");
  if (rows.empty())
    call.reject("values", "a list of at least one item");
  Object stacked = stackRows(e, unify(e, rows, "each item in 'values' of 'stack'"));
  auto rank = static_cast<int64_t>(stacked.getRank());
  auto axis = static_cast<int64_t>(call.resolveAxis(call.getConstant("axis"), rank));
  if (axis == 0)
    return stacked;

  Terms extents = getExtents(e, stacked);
  std::rotate(extents.begin(), extents.begin() + 1, extents.begin() + axis + 1);
  Input input{stacked, {axis}};
  for (int64_t other = 0; other < rank; ++other)
    if (other != axis)
      input.axes.push_back(other);
  return generate(e, extents, input,
                  [](ArrayRef<Term>, ArrayRef<Object> scalars) { return scalars[0]; });
}

static Object concat(Emitter &e, const Call &call) {
  SmallVector<Object> parts = unify(e, call.getList("values"), "each item in 'values' of 'concat'");
  if (parts.empty() || !parts.front().isTensor())
    call.reject("values", "a list of at least one tensor",
                parts.empty() ? "" : "a list with " + describe(parts.front()));
  return joinTensors(e, parts, call.resolveAxis(call.getConstant("axis"), parts.front().getRank()));
}

static Object oneHot(Emitter &e, const Call &call) {
  Object indices = call.getArray("i");
  if (!isInteger(indices.getScalarType()))
    call.reject("i", "an integer or a tensor of integers");
  Type type = call.getType("dtype");
  if (!isNumber(type) && !isBool(type))
    call.reject("dtype", "a type of numbers, or bool");
  Terms extents = getExtents(e, indices);
  extents.push_back(call.getIndex("depth"));
  return generate(e, checkExtents(e, extents), [&](ArrayRef<Term> at) {
    Object index = indices.isTensor() ? extract(e, indices, at.drop_back()) : indices;
    Term isHot = toI64(e, index, "the index").equals(e.toI64(at.back()));
    return Object(isHot.select(e.constant(type, 1), 0), type);
  });
}

static Object tabulate(Emitter &e, const Call &call) {
  Terms extents = checkExtents(e, call.getShape("shape"));
  LoopDraws draws(e);
  Object result = generate(e, extents, [&](ArrayRef<Term> at) {
    draws.enter(e.toI64(linearize(e, at, extents)));
    auto indices = llvm::map_to_vector(at, [&](Term index) { return e.toObject(index); });
    Object scalar = materialize(e, call.invoke("f", indices), "the result of the function");
    if (!scalar.is(Kind::Value) || scalar.isTensor())
      e.fail("the function of 'tensor' must give a scalar, but gives ", describe(scalar));
    return scalar;
  });
  draws.finish();
  return result;
}

ArrayRef<Builtin> getShapeFunctions() {
  static constexpr Builtin kTable[] = {
      {"len", "(x)", length},
      {"shape", "(x)", shape},
      {"reshape", "(x, shape)", reshape},
      {"transpose", "(x, axes = ?)", transpose},
      {"pad", "(x, widths, value = ?)", pad},
      {"fill", "(shape, value)", fill},
      {"arange", "(start = ?, stop = ?, step = ?)", arange},
      {"stack", "(values, axis = 0)", stack},
      {"tensor", "(shape, f)", tabulate},
      {"concat", "(values, axis = 0)", concat},
      {"one_hot", "(i, depth, dtype = f32)", oneHot},
  };
  return kTable;
}

} // namespace pipec::frontend
