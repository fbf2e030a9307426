// Builders and verifiers of pipelines, sources and operators.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"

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

static SmallVector<Type> getBodyArgumentTypes(Value input) {
  SmallVector<Type> types{KeyType::get(input.getContext())};
  llvm::append_range(types, typeOf(input).getFieldTypes());
  return types;
}

static LogicalResult verifyBody(Operation *op, Block &body, Value input, TypeRange results) {
  if (failed(
          verifyTypes(op, "body arguments", body.getArgumentTypes(), getBodyArgumentTypes(input))))
    return failure();
  if (body.empty() || !isa<YieldOp>(body.back()))
    return op->emitOpError("expects its body to end with 'pipe.yield'");
  return verifyTypes(op, "yielded values", body.back().getOperandTypes(), results);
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

LogicalResult ImageFolderOp::verify() {
  for (const Field &field : getFields(getDatasetType().getElement())) {
    bool isText = (field.name == "path" || field.name == "data") && isa<StringType>(field.type);
    bool isLabel = field.name == "label" && field.type.isSignlessInteger(64);
    if (!isText && !isLabel)
      return emitOpError() << "has no field '" << field.name << "' of type " << field.type;
  }
  return success();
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
  return verifyBody(*this, *getBody(), getInput(), getDatasetType().getFieldTypes());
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
  SmallVector<Type> rows;
  for (Type field : getDatasetType().getFieldTypes()) {
    auto stacked = dyn_cast<RankedTensorType>(field);
    if (!stacked)
      return emitOpError() << "yields tensors, not " << field;
    if (!stacked.isDynamicDim(0) && !getDropRemainder())
      return emitOpError("has a static first extent, though its last batch may be short");
    rows.push_back(getRow(stacked));
  }
  if (Block *body = getElementBody())
    return verifyBody(*this, *body, getInput(), rows);
  return verifyTypes(*this, "rows", rows, typeOf(getInput()).getFieldTypes());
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
