// Whether the rows of a chunk can be the lanes of vectors.

#include "pipec/Dialect/Pipe/Utils/RowLanes.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec;

std::string pipec::findObstacleToLanes(Block &body, ValueRange results) {
  std::string obstacle;
  auto check = [&](Value value, bool isOfOneRow) {
    if (isa<StringType>(getElementTypeOrSelf(value)))
      obstacle = "it handles strings";
    else if (isa<TensorType>(value.getType()) && isOfOneRow)
      obstacle = "each row has tensors, whose own loops are vectorised";
  };
  for (Value result : results)
    check(result, true);
  for (Operation &step : body.without_terminator())
    step.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        check(operand, operand.getParentBlock() == &body && isa<BlockArgument>(operand));
      for (Value result : op->getResults())
        check(result, !op->hasTrait<OpTrait::ConstantLike>());
      if (obstacle.empty() && canFail(op) && !isa<RequireOp>(op))
        obstacle = "its " + describe(op) + " calls the runtime";
    });
  return obstacle;
}
