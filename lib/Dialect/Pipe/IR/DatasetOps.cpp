// Builders and verifiers of pipelines, sources and operators.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec;

static DatasetType typeOf(Value dataset) { return cast<DatasetType>(dataset.getType()); }

static LogicalResult verifyTypes(Operation *op, StringRef what, TypeRange actual,
                                 TypeRange expected) {
  if (llvm::equal(actual, expected))
    return success();
  return op->emitOpError() << "expects " << what << " (" << expected << "), but has (" << actual
                           << ")";
}

static SmallVector<Type> fieldsOf(Value dataset) { return typeOf(dataset).getFieldTypes(); }

static SmallVector<Type> getBodyArgumentTypes(Value input, TypeRange extra = {}) {
  SmallVector<Type> types{KeyType::get(input.getContext())};
  llvm::append_range(types, fieldsOf(input));
  llvm::append_range(types, extra);
  return types;
}

Block &pipec::addBody(Operation *stage, TypeRange extra) {
  Block &body = stage->getRegion(0).emplaceBlock();
  for (Type type : getBodyArgumentTypes(stage->getOperand(0), extra))
    body.addArgument(type, stage->getLoc());
  return body;
}

static LogicalResult verifyBodyShape(Operation *op, TypeRange extra = {}) {
  Block &body = op->getRegion(0).front();
  if (failed(verifyTypes(op, "body arguments", body.getArgumentTypes(),
                         getBodyArgumentTypes(op->getOperand(0), extra))))
    return failure();
  if (body.empty() || !isa<YieldOp>(body.back()))
    return op->emitOpError("expects its body to end with 'pipe.yield'");
  return success();
}

static LogicalResult verifyBody(Operation *op, TypeRange results, TypeRange extra = {}) {
  if (failed(verifyBodyShape(op, extra)))
    return failure();
  return verifyTypes(op, "yielded values", op->getRegion(0).front().back().getOperandTypes(),
                     results);
}

static LogicalResult verifyNested(Operation *op) {
  if (failed(verifyBodyShape(op)))
    return failure();
  ValueRange yielded = op->getRegion(0).front().back().getOperands();
  if (yielded.size() != 1 || !isa<DatasetType>(yielded[0].getType()))
    return op->emitOpError("must yield one dataset");
  return verifyTypes(op, "fields", fieldsOf(op->getResult(0)), fieldsOf(yielded[0]));
}

LogicalResult pipec::verifySameFields(Operation *stage) {
  for (Value input : cast<StageOpInterface>(stage).getInputDatasets())
    if (failed(verifyTypes(stage, "fields", fieldsOf(stage->getResult(0)), fieldsOf(input))))
      return failure();
  return success();
}

static FailureOr<SmallVector<Type>> getRows(Operation *op, TypeRange stacked) {
  SmallVector<Type> rows;
  for (Type field : stacked) {
    auto tensor = dyn_cast<RankedTensorType>(field);
    if (!tensor)
      return op->emitOpError() << "expects tensors, not " << field;
    rows.push_back(getRow(tensor));
  }
  return rows;
}

static LogicalResult verifyRows(Operation *op, TypeRange stacked, TypeRange expected) {
  FailureOr<SmallVector<Type>> rows = getRows(op, stacked);
  return failed(rows) ? failure() : verifyTypes(op, "rows", *rows, expected);
}

static LogicalResult verifyPadded(Operation *op, ValueRange pads) {
  SmallVector<Type> fields = fieldsOf(op->getOperand(0));
  auto scalars = llvm::map_to_vector(fields, [](Type t) { return getElementTypeOrSelf(t); });
  return failure(failed(verifyTypes(op, "pads", pads.getTypes(), scalars)) ||
                 failed(verifyRows(op, fieldsOf(op->getResult(0)), fields)));
}

/// A source yields its one field, unless nothing reads it.
static LogicalResult verifyOnlyField(Operation *op, Type field) {
  SmallVector<Type> fields = typeOf(op->getResult(0)).getFieldTypes();
  return fields.empty() ? success() : verifyTypes(op, "fields", fields, field);
}

TypedValue<DatasetType> PipelineOp::getOutput() {
  return cast<TypedValue<DatasetType>>(getBody()->getTerminator()->getOperand(0));
}

LogicalResult PipelineOp::verifyRegions() {
  SmallVector<Type> declared;
  for (auto parameter : getParameters().getAsRange<ParameterAttr>())
    declared.push_back(getSignless(parameter.getValueType()));
  if (failed(verifyTypes(*this, "arguments", getBody()->getArgumentTypes(), declared)))
    return failure();
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getNumOperands() != 1 || !isa<DatasetType>(yield.getOperand(0).getType()))
    return emitOpError("must yield one dataset");
  return success();
}

LogicalResult RangeOp::verify() { return verifyOnlyField(*this, getStart().getType()); }

LogicalResult FixedRecordsOp::verify() {
  return verifyOnlyField(*this, StringType::get(getContext()));
}

LogicalResult ListFilesOp::verify() {
  return verifyOnlyField(*this, StringType::get(getContext()));
}

/// A source of files yields any of its named fields.
static LogicalResult verifyFileFields(Operation *op, bool hasLabel) {
  for (const Field &field : getFields(typeOf(op->getResult(0)).getElement())) {
    bool isText = (field.name == "path" || field.name == "data") && isa<StringType>(field.type);
    bool isLabel = hasLabel && field.name == "label" && field.type.isSignlessInteger(64);
    if (!isText && !isLabel)
      return op->emitOpError() << "has no field '" << field.name << "' of type " << field.type;
  }
  return success();
}

LogicalResult ImageFolderOp::verify() { return verifyFileFields(*this, /*hasLabel=*/true); }

LogicalResult FilesOp::verify() { return verifyFileFields(*this, /*hasLabel=*/false); }

LogicalResult FromSlicesOp::verify() {
  return verifyRows(*this, getTensors().getTypes(), fieldsOf(*this));
}

LogicalResult ExternSourceOp::verify() {
  Type declared = TupleType::get(getContext(), getSignature().getResults());
  return verifyTypes(*this, "fields", fieldsOf(*this), DatasetType::get(declared).getFieldTypes());
}

void MapOp::build(OpBuilder &builder, OperationState &state, Value input, Type element) {
  state.addOperands(input);
  state.addTypes(DatasetType::get(element, typeOf(input).getLength()));
  Block &body = state.addRegion()->emplaceBlock();
  for (Type type : getBodyArgumentTypes(input))
    body.addArgument(type, state.location);
}

LogicalResult MapOp::verifyRegions() {
  if (getDatasetType().getLength() != typeOf(getInput()).getLength())
    return emitOpError("must keep its input's length");
  return verifyBody(*this, fieldsOf(*this));
}

void BatchOp::build(OpBuilder &builder, OperationState &state, Value input, Value size,
                    bool dropRemainder) {
  int64_t rows = getConstantIntValue(size).value_or(0);
  int64_t extent = rows > 0 && dropRemainder ? rows : ShapedType::kDynamic;
  Type element =
      mapFields(typeOf(input).getElement(), [&](Type field) { return getStacked(field, extent); });

  std::optional<int64_t> length;
  if (std::optional<int64_t> elements = typeOf(input).getLength(); elements && rows > 0)
    length = dropRemainder ? *elements / rows : llvm::divideCeilSigned(*elements, rows);
  build(builder, state, DatasetType::get(element, length), input, size, dropRemainder,
        /*parallel=*/false);
}

LogicalResult BatchOp::verifyRegions() {
  FailureOr<SmallVector<Type>> rows = getRows(*this, fieldsOf(*this));
  if (failed(rows))
    return failure();
  for (Type field : fieldsOf(*this))
    if (!cast<RankedTensorType>(field).isDynamicDim(0) && !getDropRemainder())
      return emitOpError("has a static first extent, though its last batch may be short");
  if (getElementBody())
    return verifyBody(*this, *rows);
  return verifyTypes(*this, "rows", *rows, fieldsOf(getInput()));
}

LogicalResult FilterOp::verifyRegions() { return verifyBody(*this, Builder(*this).getI1Type()); }

LogicalResult TakeWhileOp::verifyRegions() { return verifyBody(*this, Builder(*this).getI1Type()); }

LogicalResult ScanOp::verifyRegions() {
  SmallVector<Type> results(getInitial().getTypes());
  llvm::append_range(results, fieldsOf(*this));
  return verifyBody(*this, results, getInitial().getTypes());
}

LogicalResult FlatMapOp::verifyRegions() { return verifyNested(*this); }

LogicalResult InterleaveOp::verifyRegions() { return verifyNested(*this); }

LogicalResult MixEachOp::verifyRegions() { return verifyNested(*this); }

LogicalResult PaddedBatchOp::verify() { return verifyPadded(*this, getPads()); }

LogicalResult BucketByLengthOp::verifyRegions() {
  return failure(failed(verifyPadded(*this, getPads())) ||
                 failed(verifyBody(*this, Builder(*this).getI64Type())));
}

LogicalResult RaggedBatchOp::verify() {
  size_t expected = 0;
  for (Type field : fieldsOf(getInput())) {
    auto tensor = dyn_cast<RankedTensorType>(field);
    expected += tensor && tensor.isDynamicDim(0) ? 2 : 1;
  }
  if (fieldsOf(*this).size() != expected)
    return emitOpError() << "expects " << expected << " fields";
  return getRows(*this, fieldsOf(*this));
}

LogicalResult UnbatchOp::verify() {
  return verifyRows(*this, fieldsOf(getInput()), fieldsOf(*this));
}

LogicalResult WindowOp::verify() {
  return verifyRows(*this, fieldsOf(*this), fieldsOf(getInput()));
}

LogicalResult PackOp::verify() {
  FailureOr<SmallVector<Type>> items = getRows(*this, fieldsOf(getInput()));
  return failed(items) ? failure() : verifyRows(*this, fieldsOf(*this), *items);
}

LogicalResult EnumerateOp::verify() {
  SmallVector<Type> fields{getStart().getType()};
  llvm::append_range(fields, fieldsOf(getInput()));
  return verifyTypes(*this, "fields", fieldsOf(*this), fields);
}

void ZipOp::build(OpBuilder &builder, OperationState &state, ValueRange inputs) {
  SmallVector<Type> elements;
  std::optional<int64_t> length = std::numeric_limits<int64_t>::max();
  for (Value input : inputs) {
    elements.push_back(typeOf(input).getElement());
    std::optional<int64_t> own = typeOf(input).getLength();
    length = length && own ? std::min(length, own) : std::nullopt;
  }
  build(builder, state, DatasetType::get(builder.getTupleType(elements), length), inputs);
}

LogicalResult ZipOp::verify() {
  if (getInputs().empty())
    return emitOpError("needs an input");
  SmallVector<Type> fields;
  for (Value input : getInputs())
    llvm::append_range(fields, typeOf(input).getFieldTypes());
  return verifyTypes(*this, "fields", getDatasetType().getFieldTypes(), fields);
}
