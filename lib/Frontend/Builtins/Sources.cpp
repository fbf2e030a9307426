// The datasets that have no input.

#include "Builtins/Readers.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static Value getStrings(Emitter &e, const Call &call, StringRef parameter) {
  return call.getAs(parameter, RankedTensorType::get(ShapedType::kDynamic, e.getType("string")))
      .getValue();
}

Value getPaths(Emitter &e, const Call &call) {
  bool isList = call["path"].is(Kind::List) || call["path"].isTensor();
  return isList ? getStrings(e, call, "path") : call.getAs("path", e.getType("string")).getValue();
}

static DatasetType getFilesType(Emitter &e, bool hasLabel) {
  Builder &b = e.builder;
  SmallVector<StringAttr> names{b.getStringAttr("path"), b.getStringAttr("data")};
  SmallVector<Type> types(2, e.getType("string"));
  if (hasLabel) {
    names.push_back(b.getStringAttr("label"));
    types.push_back(b.getI64Type());
  }
  return DatasetType::get(RecordType::get(b.getContext(), names, types));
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
  Length length;
  if (start.getConstant() && stop.getConstant() && step.getConstant())
    if (int64_t count = *countSteps(start, stop, step).getConstant(); count >= 0)
      length = count;
  return stage<RangeOp>(e, call, DatasetType::get(e.builder.getI64Type(), length), start, stop,
                        step);
}

Object buildSlices(Emitter &e, const Call &call, StringRef parameter) {
  Object value = call.convert(parameter, materialize);
  SmallVector<Value> tensors;
  value.flatten(tensors);
  if (tensors.empty() || !llvm::all_of(ValueRange(tensors).getTypes(), llvm::IsaPred<TensorType>))
    call.reject(parameter, "a tensor or a list, or a tuple or a record of those", describe(value));

  Length length;
  Type element = mapFields(getTypeOf(e, value), [&](Type field) {
    auto tensor = mlir::cast<RankedTensorType>(field);
    if (!tensor.isDynamicDim(0)) {
      if (length.value_or(tensor.getDimSize(0)) != tensor.getDimSize(0))
        call.reject(parameter, "tensors whose first extents are equal", describe(value));
      length = tensor.getDimSize(0);
    }
    return getRow(tensor);
  });
  return stage<FromSlicesOp>(e, call, DatasetType::get(element, length), ValueRange(tensors));
}

static Object fromSlices(Emitter &e, const Call &call) { return buildSlices(e, call, "value"); }

static Object files(Emitter &e, const Call &call) {
  return stage<FilesOp>(e, call, getFilesType(e, /*hasLabel=*/false), getPaths(e, call));
}

static Object listFiles(Emitter &e, const Call &call) {
  return stage<ListFilesOp>(e, call, DatasetType::get(e.getType("string")), getPaths(e, call));
}

static Object imageFolder(Emitter &e, const Call &call) {
  Value root = call.getAs("root", e.getType("string")).getValue();
  Value classes = call.has("classes") ? getStrings(e, call, "classes") : Value();
  return stage<ImageFolderOp>(e, call, getFilesType(e, /*hasLabel=*/true), root, classes);
}

static Object fixedRecords(Emitter &e, const Call &call) {
  Value path = getPaths(e, call);
  Term size = getAtLeast(call, "size", 1);
  Term header = getAtLeast(call, "header", 0);
  Term stride = getAtLeast(call, "stride", 1);
  return stage<FixedRecordsOp>(e, call, DatasetType::get(e.getType("string")), path, size, header,
                               stride, call.getFlag("drop_remainder"));
}

ArrayRef<Builtin> getSources() {
  static constexpr Builtin kTable[] = {
      {"range", "(start = ?, stop = ?, step = 1)", range},
      {"from_slices", "(value)", fromSlices},
      {"files", "(path)", files},
      {"list_files", "(path)", listFiles},
      {"image_folder", "(root, classes = ?)", imageFolder},
      {"fixed_records", "(path, size, header = 0, stride = size, drop_remainder = false)",
       fixedRecords},
  };
  return kTable;
}

} // namespace pipec::frontend
