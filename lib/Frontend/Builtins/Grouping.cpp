// The methods that make one element of several, or several of one.

#include "Builtins/Stages.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static Type stackFields(Value input, int64_t rows) {
  return mapFields(getElement(input), [&](Type field) { return getStacked(field, rows); });
}

namespace {
/// The arguments that the batches of one size share.
struct Batching {
  explicit Batching(const Call &call)
      : input(getInput(call)), size(getAtLeast(call, "n", 1)),
        dropsRemainder(call.getFlag("drop_remainder")) {
    std::optional<int64_t> constant = size.getConstant();
    rows = dropsRemainder ? constant.value_or(kDynamic) : kDynamic;
    if (Length elements = getLength(input); elements && constant)
      length =
          dropsRemainder ? *elements / *constant : llvm::divideCeilSigned(*elements, *constant);
  }

  Value input;
  Term size;
  bool dropsRemainder;
  int64_t rows;
  Length length;
};
} // namespace

static Object batch(Emitter &e, const Call &call) {
  Batching batching(call);
  return stage<BatchOp>(e, call, batching.input, batching.size, batching.dropsRemainder);
}

/// One scalar that stands for many fields pads those that need it and that are of its kind.
static Value getFieldPad(Emitter &e, const Object &pad, Type field, bool isShared, StringRef what) {
  Type scalar = getElementTypeOrSelf(field);
  auto tensor = dyn_cast<RankedTensorType>(field);
  Type given = getCommonScalarType(e, pad);
  bool isPassedOver = isShared && given && !pad.isTensor() && !pad.hasMembers() &&
                      (!tensor || tensor.hasStaticShape() || isString(given) != isString(scalar) ||
                       isBool(given) != isBool(scalar));
  if (pad.is(Kind::Unknown) || isPassedOver || (pad.is(Kind::Integer) && pad.getInteger() == 0))
    return isString(scalar) ? Value(e.create<StringOp>("")) : Value(e.constant(scalar, 0));
  return coerce(e, pad, scalar, what).getValue();
}

static void appendPads(Emitter &e, const Object &pad, Type type, bool isShared, StringRef what,
                       SmallVectorImpl<Value> &pads) {
  if (!isa<TupleType, RecordType>(type))
    return pads.push_back(getFieldPad(e, pad, type, isShared, what));
  ArrayRef<Type> members = getMemberTypes(type);
  auto record = dyn_cast<RecordType>(type);
  SmallVector<StringRef> names;
  if (record)
    llvm::append_range(names, record.getNames());
  if (pad.hasMembers() &&
      (record ? !pad.is(Kind::Record)
              : !pad.is(Kind::Tuple) || pad.getItems().size() != members.size()))
    e.fail(what, " must be a scalar or have the structure of ", pipec::spell(type), ", but is ",
           describe(pad));
  for (StringRef name : pad.getNames())
    if (!llvm::is_contained(names, name))
      e.fail(what, " has the field '", name, "', which the element lacks",
             suggestOrList(name, names, "fields"));

  for (auto [index, member] : llvm::enumerate(members)) {
    size_t match = index;
    if (record)
      match = llvm::find(pad.getNames(), names[index]) - pad.getNames().begin();
    Object part = pad;
    if (pad.hasMembers())
      part = match < pad.getItems().size() ? pad.getItems()[match] : Object::unknown();
    std::string label = record ? phrase("'", names[index], "'") : std::to_string(index);
    appendPads(e, part, member, !pad.hasMembers(), phrase(what, " for field ", label), pads);
  }
}

/// A scalar for each field of the input.
static SmallVector<Value> getPads(const Call &call) {
  return call.convert("pad", [&](Emitter &e, const Object &pad, StringRef what) {
    SmallVector<Value> pads;
    appendPads(e, pad, getElement(getInput(call)), /*isShared=*/false, what, pads);
    return pads;
  });
}

static Object paddedBatch(Emitter &e, const Call &call) {
  Batching batching(call);
  auto type = DatasetType::get(stackFields(batching.input, batching.rows), batching.length);
  SmallVector<Value> pads = getPads(call);
  return stage<PaddedBatchOp>(e, call, type, batching.input, batching.size, ValueRange(pads),
                              batching.dropsRemainder);
}

static Object raggedBatch(Emitter &e, const Call &call) {
  Batching batching(call);
  Builder &b = e.builder;
  Type element = mapFields(getElement(batching.input), [&](Type field) -> Type {
    auto tensor = dyn_cast<RankedTensorType>(field);
    if (!tensor || !tensor.isDynamicDim(0))
      return getStacked(field, batching.rows);
    SmallVector<StringAttr> names{b.getStringAttr("values"), b.getStringAttr("offsets")};
    return RecordType::get(b.getContext(), names, {field, getStacked(b.getI64Type(), kDynamic)});
  });
  return stage<RaggedBatchOp>(e, call, DatasetType::get(element, batching.length), batching.input,
                              batching.size, batching.dropsRemainder);
}

static Object bucketByLength(Emitter &e, const Call &call) {
  Type i64 = e.builder.getI64Type();
  Object boundaries = getNumbers(e, call, "boundaries", i64, 1);
  Object sizes = getNumbers(e, call, "batch_sizes", i64, 1);
  SmallVector<double> limits = getConstantNumbers(boundaries);
  if (std::ranges::adjacent_find(limits, std::greater_equal()) != limits.end())
    call.reject("boundaries", "rising", "not");
  for (double size : getConstantNumbers(sizes))
    if (size < 1)
      call.reject("batch_sizes", "at least 1 each",
                  phrase("a list with ", static_cast<int64_t>(size)));
  int64_t cuts = boundaries.getShape().front();
  int64_t buckets = sizes.getShape().front();
  if (cuts != kDynamic && buckets != kDynamic && buckets != cuts + 1)
    call.reject("batch_sizes",
                phrase("a list of ", countOf(cuts + 1, "item"), ", one more than 'boundaries'"));

  e.beginStage(call.getName());
  Value input = getInput(call);
  SmallVector<Value> pads = getPads(call);
  Value at = castShape(e, boundaries, kDynamic).getValue();
  auto op = e.create<BucketByLengthOp>(DatasetType::get(stackFields(input, kDynamic)), input, at,
                                       castShape(e, sizes, kDynamic).getValue(), ValueRange(pads),
                                       call.getFlag("drop_remainder"));
  StageBody body(e, op);
  body.yield(e.toObject(toI64(e, call.invokeOnElement("f", body.getElement()),
                              "the result of the function of 'bucket_by_length'")));
  return finishStage(e, op);
}

/// The first extent that all fields of the input share, or `?`. Each is a tensor up to `maxRank`.
static int64_t getSharedExtent(Emitter &e, const Call &call, size_t maxRank) {
  Type element = getElement(getInput(call));
  int64_t shared = kDynamic;
  for (const Field &field : getFields(element)) {
    auto tensor = dyn_cast<RankedTensorType>(field.type);
    if (!tensor || tensor.getShape().size() > maxRank)
      e.fail("'", call.getName(), "' needs each field to be a tensor",
             maxRank == 1 ? " with one axis" : "", ", but the element is ", pipec::spell(element));
    if (!tensor.isDynamicDim(0) && shared != kDynamic && shared != tensor.getDimSize(0))
      e.fail("'", call.getName(),
             "' needs fields whose first extents are equal, but the element is ",
             pipec::spell(element));
    if (!tensor.isDynamicDim(0))
      shared = tensor.getDimSize(0);
  }
  return shared;
}

static Type getRows(Value input) {
  return mapFields(getElement(input),
                   [](Type field) { return getRow(mlir::cast<RankedTensorType>(field)); });
}

static Object unbatch(Emitter &e, const Call &call) {
  Value input = getInput(call);
  int64_t rows = getSharedExtent(e, call, kMaxRank);
  Length batches = getLength(input);
  Length length = batches && rows != kDynamic ? llvm::checkedMul(*batches, rows) : std::nullopt;
  return stage<UnbatchOp>(e, call, DatasetType::get(getRows(input), length), input);
}

static Object window(Emitter &e, const Call &call) {
  Value input = getInput(call);
  Term size = getAtLeast(call, "size", 1);
  Term shift = getAtLeast(call, "shift", 1);
  Length length;
  if (auto total = getLength(input), rows = size.getConstant(), step = shift.getConstant();
      total && rows && step)
    length = *total < *rows ? 0 : (*total - *rows) / *step + 1;
  Type element = stackFields(input, size.getConstant().value_or(kDynamic));
  return stage<WindowOp>(e, call, DatasetType::get(element, length), input, size, shift);
}

static Object pack(Emitter &e, const Call &call) {
  Value input = getInput(call);
  getSharedExtent(e, call, 1);
  Term length = getAtLeast(call, "length", 1);
  Type element = mapFields(getRows(input), [&](Type item) {
    return getStacked(item, length.getConstant().value_or(kDynamic));
  });
  return stage<PackOp>(e, call, DatasetType::get(element), input, length);
}

ArrayRef<Builtin> getGroupingMethods() {
  static constexpr Builtin kTable[] = {
      {"batch", "(input, n, drop_remainder = false)", batch},
      {"padded_batch", "(input, n, pad = 0, drop_remainder = false)", paddedBatch},
      {"ragged_batch", "(input, n, drop_remainder = false)", raggedBatch},
      {"bucket_by_length", "(input, f, boundaries, batch_sizes, pad = 0, drop_remainder = false)",
       bucketByLength},
      {"unbatch", "(input)", unbatch},
      {"window", "(input, size, shift = size)", window},
      {"pack", "(input, length)", pack},
  };
  return kTable;
}

} // namespace pipec::frontend
