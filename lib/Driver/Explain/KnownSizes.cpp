// Goes forward over a pipeline once, and carries integers and shapes as far as they are sure.

#include "KnownSizes.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace pipec;

static constexpr int64_t kUnknown = ShapedType::kDynamic;

/// The shape of a value of this type, with the extents that the type leaves open from `found`.
static SmallVector<int64_t, 4> refine(Type type, ArrayRef<int64_t> found = {}) {
  SmallVector<int64_t, 4> shape;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    llvm::append_range(shape, tensor.getShape());
  if (isa<StringType>(getElementTypeOrSelf(type)))
    shape.push_back(kUnknown);
  if (found.size() == shape.size())
    for (auto [extent, candidate] : llvm::zip(shape, found))
      extent = extent == kUnknown ? candidate : extent;
  return shape;
}

std::optional<int64_t> pipec::parseIntegerParameter(ParameterAttr parameter, StringRef text) {
  if (parameter.getValueType().isInteger(1))
    return text == "true" || text == "false" ? std::optional<int64_t>(text == "true")
                                             : std::nullopt;
  int64_t value = 0;
  return text.getAsInteger(10, value) ? std::nullopt : std::optional(value);
}

KnownSizes::KnownSizes(PipelineOp pipeline, const ParameterTexts &given) {
  for (auto [argument, parameter] :
       llvm::zip(pipeline.getBody()->getArguments(),
                 pipeline.getParameters().getAsRange<ParameterAttr>())) {
    auto type = dyn_cast<IntegerType>(argument.getType());
    if (!type)
      continue;
    std::optional<int64_t> value;
    if (auto text = given.find(parameter.getName().str()); text != given.end())
      value = parseIntegerParameter(parameter, text->second);
    else if (auto fallback = dyn_cast_or_null<IntegerAttr>(parameter.getDefaultValue()))
      value = fallback.getValue().getSExtValue();
    if (value)
      integers[argument] =
          IntegerAttr::get(type, APInt(64, *value, /*isSigned=*/true).sextOrTrunc(type.getWidth()));
  }
  visit(*pipeline.getBody());
}

std::optional<int64_t> KnownSizes::getInteger(Value value) const {
  IntegerAttr integer = integers.lookup(value);
  return integer ? std::optional(integer.getValue().getSExtValue()) : std::nullopt;
}

std::optional<int64_t> KnownSizes::getBytes(Value dataset) const {
  std::optional<int64_t> total = 0;
  for (auto [type, shape] :
       llvm::zip(cast<DatasetType>(dataset.getType()).getFieldTypes(), fields.at(dataset))) {
    Type scalar = getElementTypeOrSelf(type);
    std::optional<int64_t> bytes = isa<StringType>(scalar) ? 1 : getByteWidth(scalar);
    for (int64_t extent : shape)
      bytes = bytes && extent != kUnknown ? llvm::checkedMul(*bytes, extent) : std::nullopt;
    total = total && bytes ? llvm::checkedAdd(*total, *bytes) : std::nullopt;
  }
  return total;
}

int64_t KnownSizes::getExtent(OpFoldResult extent) const {
  std::optional<int64_t> known =
      isa<Value>(extent) ? getInteger(cast<Value>(extent)) : getConstantIntValue(extent);
  return known && *known >= 0 ? *known : kUnknown;
}

KnownSizes::Shape KnownSizes::getShape(Value value) const {
  return refine(value.getType(), shapes.lookup(value));
}

void KnownSizes::visit(Block &block) {
  for (Operation &op : block) {
    if (auto stage = dyn_cast<StageOpInterface>(op)) {
      visitStage(stage);
      continue;
    }
    if (isa<scf::IfOp>(op))
      for (Region &branch : op.getRegions())
        for (Block &inner : branch)
          visit(inner);
    if (op.getNumResults() == 1 && op.getResult(0).getType().isIntOrIndex())
      fold(&op);
    for (OpResult result : op.getResults())
      if (Shape shape = inferShape(result); !shape.empty())
        shapes[result] = std::move(shape);
  }
}

void KnownSizes::fold(Operation *op) {
  IntegerAttr value;
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) -> Attribute { return integers.lookup(operand); });
  if (auto check = dyn_cast<RequireOp>(op)) {
    value = integers.lookup(check.getValue());
  } else if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    Shape shape = getShape(dim.getSource());
    int64_t axis = getExtent(dim.getIndex());
    if (axis != kUnknown && axis < std::ssize(shape) && shape[axis] != kUnknown)
      value = Builder(op).getIndexAttr(shape[axis]);
  } else if (isa_and_present<arith::ArithDialect>(op->getDialect()) &&
             !llvm::is_contained(operands, Attribute())) {
    // A folder may change its op in place.
    OwningOpRef<Operation *> copy = op->clone();
    SmallVector<OpFoldResult> results;
    if (succeeded(copy.get()->fold(operands, results)) && !results.empty())
      value = isa<Value>(results[0]) ? integers.lookup(cast<Value>(results[0]))
                                     : dyn_cast<IntegerAttr>(cast<Attribute>(results[0]));
  }
  if (value)
    integers[op->getResult(0)] = value;
}

KnownSizes::Shape KnownSizes::inferShape(OpResult result) {
  auto ofSizes = [&](auto op) {
    return llvm::map_to_vector<4>(op.getMixedSizes(),
                                  [&](OpFoldResult size) { return getExtent(size); });
  };
  auto ofEither = [&](Value first, Value second) {
    return getShape(first) == getShape(second) ? getShape(first) : Shape();
  };
  return llvm::TypeSwitch<Operation *, Shape>(result.getOwner())
      .Case<tensor::EmptyOp, tensor::ExtractSliceOp>(ofSizes)
      .Case<tensor::CastOp, RequireOp>([&](Operation *op) { return getShape(op->getOperand(0)); })
      .Case([&](ResizeOp op) {
        return Shape{getExtent(op.getHeight()), getExtent(op.getWidth()),
                     getShape(op.getImage()).back()};
      })
      .Case([&](DecodeImageOp op) {
        OperandRange window = op.getWindow();
        return window.empty() ? Shape()
                              : Shape{getExtent(window[2]), getExtent(window[3]), kUnknown};
      })
      .Case([&](scf::IfOp op) {
        unsigned number = result.getResultNumber();
        return ofEither(op.thenYield().getOperand(number), op.elseYield().getOperand(number));
      })
      .Case([&](arith::SelectOp op) { return ofEither(op.getTrueValue(), op.getFalseValue()); })
      .Case([&](DestinationStyleOpInterface op) {
        return getShape(op.getTiedOpOperand(result)->get());
      })
      .Default([](Operation *) { return Shape(); });
}

void KnownSizes::visitStage(StageOpInterface stage) {
  Shapes inputs;
  for (Value input : stage.getInputDatasets())
    llvm::append_range(inputs, fields.lookup(input));
  if (Block *body = stage.getElementBody() ? stage.getElementBody() : stage.getNestedBody()) {
    for (auto [argument, shape] : llvm::zip(getFieldArguments(*body), inputs))
      shapes[argument] = shape;
    visit(*body);
  }
  Shapes found = inferFields(stage, std::move(inputs));
  SmallVector<Type> types = stage.getDatasetType().getFieldTypes();
  if (found.size() != types.size())
    found.assign(types.size(), {});
  for (auto [shape, type] : llvm::zip(found, types))
    shape = refine(type, shape);
  fields[stage.getDataset()] = std::move(found);
}

/// Empty for a stage of which nothing is known.
KnownSizes::Shapes KnownSizes::inferFields(StageOpInterface stage, Shapes inputs) const {
  if (Block *nested = stage.getNestedBody())
    return fields.lookup(getNestedOutput(*nested));
  if (Block *body = stage.getElementBody(); body && stage.getFieldFlow() == FieldFlow::Computed)
    inputs = llvm::map_to_vector<2>(body->getTerminator()->getOperands(),
                                    [&](Value field) { return getShape(field); });
  auto edit = [&](auto change) {
    llvm::for_each(inputs, change);
    return inputs;
  };
  return llvm::TypeSwitch<Operation *, Shapes>(stage)
      .Case([&](FixedRecordsOp op) { return Shapes{Shape{getExtent(op.getSize())}}; })
      .Case([&](FromSlicesOp op) {
        return llvm::map_to_vector<2>(op.getTensors(), [&](Value tensor) {
          return Shape(ArrayRef<int64_t>(getShape(tensor)).drop_front());
        });
      })
      .Case<BatchOp, PaddedBatchOp, WindowOp>([&](auto op) {
        return edit([&](Shape &shape) { shape.insert(shape.begin(), getExtent(op.getSize())); });
      })
      .Case([&](PackOp op) {
        return edit([&](Shape &shape) { shape.front() = getExtent(op.getLength()); });
      })
      .Case([&](UnbatchOp) { return edit([](Shape &shape) { shape.erase(shape.begin()); }); })
      .Case([&](EnumerateOp) {
        inputs.insert(inputs.begin(), Shape());
        return inputs;
      })
      .Case<ConcatenateOp, MixOp>([&](auto op) {
        auto all = llvm::map_to_vector<2>(op.getInputs(),
                                          [&](Value input) { return fields.lookup(input); });
        return llvm::all_equal(all) ? all.front() : Shapes();
      })
      .Default([&](Operation *) {
        return stage.getFieldFlow() == FieldFlow::Opaque ? Shapes() : inputs;
      });
}
