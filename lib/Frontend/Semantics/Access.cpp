// Members, indices, slices and gathers, with NumPy's meanings.

#include "Semantics/Access.h"

#include "Semantics/Conversions.h"
#include "Semantics/Tensors.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

size_t findMember(Emitter &e, const Object &base, StringRef name) {
  if (base.is(Kind::Record)) {
    SmallVector<StringRef> names(base.getNames().begin(), base.getNames().end());
    size_t index = llvm::find(names, name) - names.begin();
    if (index == names.size())
      e.fail("the record has no field '", name, "'", suggestOrList(name, names, "fields"));
    return index;
  }
  size_t index = 0;
  if (!base.is(Kind::Tuple) || name.getAsInteger(10, index) || index >= base.getItems().size())
    e.fail(describe(base), " has no field '", name, "'",
           base.isTensor() && name == "shape" ? "; write shape(x)" : "");
  return index;
}

/// The place that a single constant subscript names in a record, a tuple or a list.
static std::optional<size_t> findSubscripted(Emitter &e, const Object &base,
                                             ArrayRef<Subscript> subscripts) {
  bool isSingle = subscripts.size() == 1 && !subscripts[0].isSlice;
  if (base.is(Kind::Record)) {
    std::optional<StringRef> name = isSingle ? getConstantText(*subscripts[0].start) : std::nullopt;
    if (!name)
      e.fail("the subscript of a record must be one constant string");
    return findMember(e, base, *name);
  }
  std::optional<int64_t> index = isSingle ? getConstantInteger(*subscripts[0].start) : std::nullopt;
  auto count = static_cast<int64_t>(base.getItems().size());
  if (base.hasMembers() && index && *index >= -count && *index < count)
    return *index < 0 ? *index + count : *index;
  if (base.is(Kind::Tuple))
    e.fail("the subscript of ", describe(base), " must be one constant below ", count);
  return std::nullopt;
}

static Object makeTensorType(Emitter &e, Type scalar, ArrayRef<Subscript> subscripts) {
  if (isa<RankedTensorType>(scalar) || subscripts.empty())
    e.fail("a tensor type is a scalar type and its extents, as in f32[?, 3]");
  SmallVector<int64_t> shape;
  std::vector<Object> extents;
  for (const Subscript &subscript : subscripts) {
    if (subscript.isSlice)
      e.fail("an extent must be an integer or '?', but is a slice");
    const Object &extent = extents.emplace_back(*subscript.start);
    std::optional<int64_t> known =
        extent.is(Kind::Unknown) ? std::nullopt : toI64(e, extent, "an extent").getConstant();
    if (known.value_or(0) < 0)
      e.fail("an extent cannot be negative, but is ", *known, "; an unknown one is written '?'");
    shape.push_back(known.value_or(ShapedType::kDynamic));
  }
  return Object::ofType(getTensorType(e, shape, scalar), std::move(extents));
}

/// Counts a negative index from the end, and checks the bounds unless the index's type does.
static Term checkIndex(Emitter &e, const Object &subscript, Term extent) {
  Term index = toIndex(e, subscript, "an index");
  bool isUnsigned = subscript.is(Kind::Value) && !isSigned(subscript.getType());
  if (isUnsigned && extent.getConstant().value_or(0) > getRange(subscript.getType()).second)
    return index;
  Term place = isUnsigned ? index : (index < 0).select(index + extent, index);
  return e.require(place, place.isBelow(extent), "index {} is outside an axis of extent {}",
                   {index, extent});
}

namespace {
/// The indices `first + i * step` for each i below `count`.
struct Slice {
  Term first;
  Term count;
  int64_t step = 1;
};
} // namespace

static Slice clampSlice(Emitter &e, const Subscript &subscript, Term extent) {
  int64_t step = subscript.step ? getConstantInteger(*subscript.step).value_or(0) : 1;
  if (step == 0)
    e.fail("the step of a slice must be a constant integer other than 0");
  step = std::clamp(step, -kMaxElements, kMaxElements);
  Term low = e.index(step > 0 ? 0 : -1);
  Term high = extent + low;
  auto clamp = [&](const std::optional<Object> &bound, Term missing) {
    if (!bound)
      return missing;
    Term index = toIndex(e, *bound, "the bound of a slice");
    return (index < 0).select((index + extent).max(low), index.min(high));
  };
  Term first = clamp(subscript.start, step > 0 ? low : high);
  Term last = clamp(subscript.stop, step > 0 ? high : low);
  Term span = step > 0 ? last - first : first - last;
  if (subscript.start && subscript.stop)
    span = span.max(0);
  return {first, (span + (std::abs(step) - 1)) / std::abs(step), step};
}

static bool isGather(const Subscript &subscript) {
  return !subscript.isSlice && (subscript.start->isTensor() || subscript.start->is(Kind::List));
}

/// Whether the subscripts pick a box.
static bool checkSubscripts(Emitter &e, const Object &tensor, ArrayRef<Subscript> subscripts) {
  if (!tensor.isTensor())
    e.fail("cannot index ", describe(tensor));
  if (subscripts.empty() || subscripts.size() > tensor.getRank())
    e.fail(describe(tensor), " has ", countOf(tensor.getRank(), "axis", "axes"), ", but got ",
           countOf(subscripts.size(), "subscript"));
  return llvm::none_of(subscripts, [](const Subscript &subscript) {
    return isGather(subscript) || (subscript.step && getConstantInteger(*subscript.step) != 1);
  });
}

static Box getBox(Emitter &e, const Object &tensor, ArrayRef<Subscript> subscripts) {
  Box box = Box::whole(e, tensor);
  for (auto [subscript, offset, size] : llvm::zip(subscripts, box.offsets, box.sizes)) {
    Slice slice = subscript.isSlice ? clampSlice(e, subscript, size)
                                    : Slice{checkIndex(e, *subscript.start, size), {}};
    offset = slice.first;
    size = slice.count;
  }
  return box;
}

/// The indices are broadcast together. Their axes take their place if they are adjacent, and
/// otherwise come first.
static Object gather(Emitter &e, const Object &tensor, SmallVector<Subscript> subscripts) {
  subscripts.resize(tensor.getRank(), Subscript{.isSlice = true});
  Terms bounds = getExtents(e, tensor);
  SmallVector<Slice> slices(subscripts.size());
  SmallVector<Object> indices;
  SmallVector<size_t> indexed;
  Terms extents;
  for (auto [axis, subscript] : llvm::enumerate(subscripts)) {
    if (subscript.isSlice) {
      slices[axis] = clampSlice(e, subscript, bounds[axis]);
      extents.push_back(slices[axis].count);
      continue;
    }
    indexed.push_back(axis);
    if (!isGather(subscript))
      slices[axis].first = checkIndex(e, *subscript.start, bounds[axis]);
    else if (!isInteger(indices.emplace_back(materialize(e, *subscript.start, "an index"))
                            .getScalarType()))
      e.fail("an index must be an integer or a tensor of integers, but is ",
             describe(indices.back()));
  }

  bool areAdjacent = !indexed.empty() && indexed.back() - indexed.front() + 1 == indexed.size();
  size_t place = areAdjacent ? indexed.front() : 0;
  Broadcast shape = broadcast(e, indices);
  extents.insert(extents.begin() + place, shape.extents.begin(), shape.extents.end());
  for (Input &input : shape.inputs)
    for (std::optional<unsigned> &axis : input.axes)
      if (axis)
        *axis += place;

  return generate(e, extents, shape.inputs, [&](ArrayRef<Term> at, ArrayRef<Object> scalars) {
    Terms sliced(at.take_front(place));
    llvm::append_range(sliced, at.drop_front(place + shape.extents.size()));
    ArrayRef<Term> counters = sliced;
    Terms source;
    for (auto [subscript, slice, bound] : llvm::zip(subscripts, slices, bounds)) {
      if (subscript.isSlice)
        source.push_back(counters.consume_front() * slice.step + slice.first);
      else
        source.push_back(isGather(subscript) ? checkIndex(e, scalars.consume_front(), bound)
                                             : slice.first);
    }
    return extract(e, tensor, source);
  });
}

/// A slice of a list with constant bounds is a list, so its items keep what is known of them.
static std::optional<Object> sliceList(Emitter &e, const Object &list,
                                       ArrayRef<Subscript> subscripts) {
  if (!list.is(Kind::List) || subscripts.size() != 1 || !subscripts[0].isSlice)
    return std::nullopt;
  Slice slice = clampSlice(e, subscripts[0], e.index(static_cast<int64_t>(list.getItems().size())));
  if (!slice.first.getConstant() || !slice.count.getConstant())
    return std::nullopt;
  std::vector<Object> items(*slice.count.getConstant());
  for (auto [index, item] : llvm::enumerate(items))
    item = list.getItems()[*slice.first.getConstant() + static_cast<int64_t>(index) * slice.step];
  return Object::ofMembers(Kind::List, std::move(items));
}

Object readSubscripts(Emitter &e, const Object &base, ArrayRef<Subscript> subscripts) {
  if (base.is(Kind::Type))
    return makeTensorType(e, base.getType(), subscripts);
  if (std::optional<size_t> member = findSubscripted(e, base, subscripts))
    return base.getItems()[*member];
  if (std::optional<Object> list = sliceList(e, base, subscripts))
    return *list;
  Object tensor = base.is(Kind::List) ? materialize(e, base, "the list") : base;
  if (checkSubscripts(e, tensor, subscripts))
    return extractBox(e, tensor, getBox(e, tensor, subscripts));
  return gather(e, tensor, SmallVector<Subscript>(subscripts));
}

Object updateMember(Emitter &e, const Object &base, size_t member, Update update) {
  std::vector<Object> items = base.getItems();
  items[member] = update([&] { return base.getItems()[member]; });
  return Object::ofMembers(base.getKind(), std::move(items), base.getNames());
}

Object updateSubscripts(Emitter &e, const Object &base, ArrayRef<Subscript> subscripts,
                        Update update) {
  if (std::optional<size_t> member = findSubscripted(e, base, subscripts))
    return updateMember(e, base, *member, update);
  if (!checkSubscripts(e, base, subscripts))
    e.fail("cannot assign through a tensor of indices or a slice with a step");
  Box box = getBox(e, base, subscripts);
  Object part = coerceScalars(e, update([&] { return extractBox(e, base, box); }),
                              base.getScalarType(), "the assigned value");
  // Bufferization does not know that a generic's body repeats, and would assign in place.
  ++e.generics;
  return insertBox(e, base, box, broadcastTo(e, part, box.getKeptSizes()));
}

} // namespace pipec::frontend
