// The limits on stages, their bodies and their arguments.

#include "Builtins/Stages.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

namespace {
struct ElementSize {
  int64_t members = 0, nameBytes = 0;
};
} // namespace

/// Keeps elements within the limits on any other value.
static void checkElement(Emitter &e, Type type, int depth, int64_t pathBytes, ElementSize &size) {
  if (depth > kMaxStructureDepth || size.members++ > kMaxMembers)
    e.fail("an element has at most ", kMaxMembers, " members, nested ", kMaxStructureDepth,
           " levels deep");
  size.nameBytes += pathBytes;
  if (size.nameBytes > kMaxStructureBytes)
    e.fail("the names in this element take more than ", kMaxStructureBytes, " bytes");
  e.work += 1 + pathBytes / 256;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    getTensorType(e, tensor.getShape(), tensor.getElementType());
  if (!isa<TupleType, RecordType>(type))
    return;
  auto record = dyn_cast<RecordType>(type);
  for (auto [index, member] : llvm::enumerate(getMemberTypes(type)))
    checkElement(e, member, depth + 1,
                 pathBytes + (record ? std::ssize(record.getNames()[index]) : 0), size);
}

/// A dataset that is used twice runs twice, so its stages count twice.
static void checkStages(Emitter &e, Operation *stage, int &stages) {
  if (++stages > kMaxStages)
    e.fail("the pipeline has more than ", kMaxStages, " stages");
  for (Operation *feeder : getFeeders(stage))
    checkStages(e, feeder, stages);
}

Object finishStage(Emitter &e, Operation *stage) {
  ElementSize size;
  checkElement(e, getElement(stage->getResult(0)), 0, 0, size);
  int stages = 0;
  checkStages(e, stage, stages);
  return Object::ofDataset(stage->getResult(0));
}

StageBody::StageBody(Emitter &e, Operation *stage, TypeRange extraTypes)
    : e(e),
      block(stage->getRegion(0).empty() ? addBody(stage, extraTypes) : stage->getRegion(0).front()),
      inside(e, block, mlir::cast<StageOpInterface>(stage).getNestedBody() != nullptr),
      current(e.stage, stage), key(e.draws.key, block.getArgument(0)),
      extra(block.getArguments().drop_front()),
      element(Object::unflatten(frontend::getElement(stage->getOperand(0)), extra)) {}

void StageBody::yield(const Object &data) {
  SmallVector<Value> fields;
  data.flatten(fields);
  e.create<YieldOp>(fields);
}

Term getAtLeast(const Call &call, StringRef parameter, int64_t least) {
  Term number = call.getI64(parameter);
  if (number.getConstant().value_or(least) < least)
    call.reject(parameter, phrase("at least ", least), std::to_string(*number.getConstant()));
  return number;
}

Object getNumbers(Emitter &e, const Call &call, StringRef parameter, Type scalar, size_t rank) {
  std::string wanted = isFloat(scalar) ? "number" : "integer";
  wanted = rank > 0 ? "a list of " + wanted + "s" : (isFloat(scalar) ? "a " : "an ") + wanted;
  Type own = getCommonScalarType(e, call[parameter]);
  if (!own || !(isInteger(own) || (isFloat(own) && isFloat(scalar))))
    call.reject(parameter, wanted, call[parameter].is(Kind::List) ? "a list of other things" : "");
  Object numbers = castTo(e, call[parameter], scalar);
  if (numbers.getRank() != rank)
    call.reject(parameter, wanted, rank > 0 && numbers.isTensor() ? describe(numbers) : "");
  return numbers;
}

SmallVector<double> getConstantNumbers(const Object &numbers) {
  Attribute constant;
  if (!matchPattern(numbers.getValue(), m_Constant(&constant)))
    return {};
  auto toDouble = [](Attribute scalar) {
    if (auto real = dyn_cast<FloatAttr>(scalar))
      return real.getValueAsDouble();
    return static_cast<double>(mlir::cast<IntegerAttr>(scalar).getInt());
  };
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    return llvm::map_to_vector(dense.getValues<Attribute>(), toDouble);
  return {toDouble(constant)};
}

} // namespace pipec::frontend
