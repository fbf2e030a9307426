// Values that become fields where a body is cut in two.

#include "Crossing.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec;

SmallVector<Value> pipec::getLocalOperands(Operation *op) {
  return llvm::filter_to_vector(
      getUsedValues(op), [&](Value value) { return value.getParentBlock() == op->getBlock(); });
}

Type pipec::getFieldType(Value value) {
  if (value.getType().isIndex())
    return IntegerType::get(value.getContext(), 64);
  Type scalar = getElementTypeOrSelf(value);
  Value origin = value;
  while (Operation *op = origin.getDefiningOp()) {
    SmallVector<Value> operands = getLocalOperands(op);
    auto *earlier = llvm::find_if(operands, [&](Value operand) {
      return getElementTypeOrSelf(operand) == scalar && !operand.getDefiningOp<tensor::EmptyOp>();
    });
    if (earlier == operands.end())
      break;
    origin = *earlier;
  }
  auto input = cast<DatasetType>(value.getParentBlock()->getParentOp()->getOperand(0).getType());
  if (auto argument = dyn_cast<BlockArgument>(origin))
    scalar = getElementTypeOrSelf(getFields(input.getElement())[argument.getArgNumber() - 1].type);
  else if (scalar.isInteger(8) || origin.getDefiningOp<DecodeImageOp>())
    scalar =
        IntegerType::get(value.getContext(), scalar.getIntOrFloatBitWidth(), IntegerType::Unsigned);
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor ? tensor.clone(scalar) : scalar;
}

Value pipec::convertCrossing(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return arith::IndexCastOp::create(builder, value.getLoc(), type, value);
}
