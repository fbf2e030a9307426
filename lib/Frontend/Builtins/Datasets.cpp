// Sources, and the methods of datasets.

#include "Builtins/Builtin.h"
#include "Semantics/Evaluator.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

/// Builds a dataset op.
template <typename Op, typename... Arguments>
static Object stage(Emitter &e, const Call &call, Arguments &&...arguments) {
  e.beginStage(call.getName());
  return Object::ofDataset(e.create<Op>(std::forward<Arguments>(arguments)...));
}

/// Refuses a constant that is too small. The runtime checks the rest, and names their parameters.
static Term getAtLeast(const Call &call, StringRef parameter, int64_t least) {
  Term number = call.getI64(parameter);
  if (number.getConstant().value_or(least) < least)
    call.reject(parameter, phrase("at least ", least), std::to_string(*number.getConstant()));
  return number;
}

static Value getStrings(Emitter &e, const Call &call, StringRef parameter) {
  return call.getAs(parameter, RankedTensorType::get(ShapedType::kDynamic, e.getType("string")))
      .getValue();
}

static Object range(Emitter &e, const Call &call) {
  if (!call.has("start") && !call.has("stop"))
    e.fail("'range' needs the argument 'stop'");
  bool hasBoth = call.has("start") && call.has("stop");
  Term start = hasBoth ? call.getI64("start") : e.i64(0);
  Term stop = call.getI64(call.has("stop") ? "stop" : "start");
  Term step = call.getI64("step");
  if (step.getConstant() == 0)
    call.reject("step", "positive or negative", "0");
  std::optional<int64_t> length;
  if (start.getConstant() && stop.getConstant() && step.getConstant())
    if (int64_t count = *countSteps(start, stop, step).getConstant(); count >= 0)
      length = count;
  return stage<RangeOp>(e, call, DatasetType::get(e.builder.getI64Type(), length), start, stop,
                        step);
}

static Object imageFolder(Emitter &e, const Call &call) {
  Type string = e.getType("string");
  Value root = call.getAs("root", string).getValue();
  Value classes = call.has("classes") ? getStrings(e, call, "classes") : Value();
  Builder &b = e.builder;
  SmallVector<StringAttr> names{b.getStringAttr("path"), b.getStringAttr("data"),
                                b.getStringAttr("label")};
  auto element = RecordType::get(b.getContext(), names, {string, string, b.getI64Type()});
  return stage<ImageFolderOp>(e, call, DatasetType::get(element), root, classes);
}

static Object fixedRecords(Emitter &e, const Call &call) {
  Type string = e.getType("string");
  bool isList = call["path"].is(Kind::List) || call["path"].isTensor();
  Value path = isList ? getStrings(e, call, "path") : call.getAs("path", string).getValue();
  Term size = getAtLeast(call, "size", 1);
  Term header = getAtLeast(call, "header", 0);
  Term stride = getAtLeast(call, "stride", 1);
  return stage<FixedRecordsOp>(e, call, DatasetType::get(string), path, size, header, stride,
                               call.getFlag("drop_remainder"));
}

/// Keeps elements within the limits on any other value.
static void checkElement(Emitter &e, Type type, int depth, int64_t &members) {
  if (depth > kMaxStructureDepth || ++members > kMaxMembers)
    e.fail("an element has at most ", kMaxMembers, " members, nested ", kMaxStructureDepth,
           " levels deep");
  ++e.work;
  if (isa<TupleType, RecordType>(type))
    for (Type member : getMemberTypes(type))
      checkElement(e, member, depth + 1, members);
}

/// A dataset that is used twice runs twice, so its stages count twice.
static void checkStages(Emitter &e, Value dataset, int &stages) {
  if (++stages > kMaxStages)
    e.fail("the pipeline has more than ", kMaxStages, " stages");
  for (Value operand : dataset.getDefiningOp()->getOperands())
    if (isa<DatasetType>(operand.getType()))
      checkStages(e, operand, stages);
}

static Object zip(Emitter &e, const Call &call) {
  SmallVector<Value> inputs;
  int64_t members = 0;
  int stages = 0;
  for (const Argument &argument : call.getArguments()) {
    if (!argument.name.empty() || !argument.value.is(Kind::Dataset))
      fail(argument.position,
           "each argument of 'zip' must be a dataset without a name, but this is ",
           describe(argument.value));
    checkElement(e, mlir::cast<DatasetType>(argument.value.getType()).getElement(), 1, members);
    checkStages(e, inputs.emplace_back(argument.value.getValue()), stages);
  }
  if (inputs.empty())
    e.fail("'zip' needs at least one dataset");
  return stage<ZipOp>(e, call, ValueRange(inputs));
}

static Type getElement(const Call &call) {
  return mlir::cast<DatasetType>(call["input"].getType()).getElement();
}

static Object map(Emitter &e, const Call &call) {
  Type element = getElement(call);
  auto op =
      stage<MapOp>(e, call, call["input"].getValue(), element).getValue().getDefiningOp<MapOp>();
  Inside inside(e, *op.getBody());
  llvm::SaveAndRestore current(e.map, op);
  llvm::SaveAndRestore key(e.draws.key, Value(op.getBody()->getArgument(0)));
  ValueRange arguments = op.getBody()->getArguments().drop_front();
  Object result = call.invokeOnElement("f", Object::unflatten(element, arguments));
  result = materialize(e, result, "the result of the function");
  SmallVector<Value> fields;
  result.flatten(fields);
  if (fields.empty())
    e.fail("the function gives no value; a block's value is its last expression");
  e.create<YieldOp>(fields);
  op.getResult().setType(DatasetType::get(getTypeOf(e, result), op.getDatasetType().getLength()));
  return Object::ofDataset(op);
}

static Object batch(Emitter &e, const Call &call) {
  Term size = getAtLeast(call, "n", 1);
  Object batches =
      stage<BatchOp>(e, call, call["input"].getValue(), size, call.getFlag("drop_remainder"));
  for (Type field : mlir::cast<DatasetType>(batches.getType()).getFieldTypes())
    getTensorType(e, mlir::cast<RankedTensorType>(field).getShape(), getElementTypeOrSelf(field));
  return batches;
}

static Object shuffle(Emitter &e, const Call &call) {
  Value size = call.has("buffer_size") ? getAtLeast(call, "buffer_size", 1) : Value();
  const Object &input = call["input"];
  return stage<ShuffleOp>(e, call, input.getType(), input.getValue(), size,
                          static_cast<uint64_t>(e.draws.nextSite++));
}

static Object cache(Emitter &e, const Call &call) {
  if (call.has("directory") || call.has("version"))
    e.fail("'cache' with a directory is not available in this version of pipec");
  return stage<CacheOp>(e, call, call["input"].getType(), call["input"].getValue(), IntegerAttr());
}

static Object prefetch(Emitter &e, const Call &call) {
  Value depth = call.has("n") ? getAtLeast(call, "n", 1) : Value();
  return stage<PrefetchOp>(e, call, call["input"].getType(), call["input"].getValue(), depth);
}

ArrayRef<Builtin> getSources() {
  static constexpr Builtin kTable[] = {
      {"range", "(start = ?, stop = ?, step = 1)", range},
      {"image_folder", "(root, classes = ?)", imageFolder},
      {"fixed_records", "(path, size, header = 0, stride = size, drop_remainder = false)",
       fixedRecords},
      {"zip", kVariadic, zip},
      // clang-format off
      {"from_slices"}, {"npy"}, {"files"}, {"list_files"}, {"text_lines"}, {"csv"}, {"jsonl"},
      {"tfrecord"}, {"webdataset"}, {"mix"}, {"is_padding"},
      // clang-format on
  };
  return kTable;
}

ArrayRef<Builtin> getMethods() {
  static constexpr Builtin kTable[] = {
      {"map", "(input, f)", map},
      {"batch", "(input, n, drop_remainder = false)", batch},
      {"shuffle", "(input, buffer_size = ?)", shuffle},
      {"cache", "(input, directory = ?, version = ?)", cache},
      {"prefetch", "(input, n = ?)", prefetch},
      // clang-format off
      {"filter"}, {"take_while"}, {"enumerate"}, {"scan"}, {"ignore_errors"}, {"flat_map"},
      {"interleave"}, {"padded_batch"}, {"ragged_batch"}, {"bucket_by_length"}, {"unbatch"},
      {"window"}, {"pack"}, {"repeat"}, {"take"}, {"skip"}, {"shard"}, {"split"}, {"concatenate"},
      {"distribute"}, {"to_device"},
      // clang-format on
  };
  return kTable;
}

} // namespace pipec::frontend
