// Follows a field through the stages that pass it on without looking at it.

#include "FieldRoute.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

using namespace mlir;
using namespace pipec;

static bool passesElementsOn(StageOpInterface stage) {
  return stage.keepsIdentity() && stage.getFieldFlow() == FieldFlow::Forwarded &&
         stage.getInputDatasets().size() == 1 && !isa<ToDeviceOp>(stage);
}

std::optional<FieldRoute> FieldRoute::follow(Value dataset, unsigned field) {
  FieldRoute route;
  while (dataset.hasOneUse()) {
    route.legs.push_back({dataset, field});
    auto stage = dyn_cast<StageOpInterface>(*dataset.user_begin());
    Block *body = stage ? stage.getElementBody() : nullptr;
    if (!stage || (body && findEffect(*body)))
      break;
    BlockArgument argument = body ? getFieldArguments(*body)[field] : nullptr;
    if (isa<MapOp>(stage)) {
      if (!argument.hasOneUse() || *argument.user_begin() != body->getTerminator()) {
        route.arrival = argument;
        return route;
      }
      field = argument.use_begin()->getOperandNumber();
    } else if (!passesElementsOn(stage) || (argument && !argument.use_empty())) {
      break;
    }
    dataset = stage.getDataset();
  }
  return std::nullopt;
}

std::optional<FieldRoute> FieldRoute::follow(OpOperand &use) {
  auto map = dyn_cast<MapOp>(use.getOwner()->getParentOp());
  if (!map || !isa<YieldOp>(use.getOwner()))
    return std::nullopt;
  return follow(map.getResult(), use.getOperandNumber());
}

SmallVector<StageOpInterface> FieldRoute::getStages() const {
  return llvm::map_to_vector(llvm::drop_begin(legs), [](const Leg &leg) {
    return leg.dataset.getDefiningOp<StageOpInterface>();
  });
}

void FieldRoute::carryString() const {
  Type string = StringType::get(arrival.getContext());
  for (Leg leg : legs) {
    auto type = cast<DatasetType>(leg.dataset.getType());
    unsigned next = 0;
    Type element =
        mapFields(type.getElement(), [&](Type old) { return next++ == leg.field ? string : old; });
    leg.dataset.setType(DatasetType::get(element, type.getLength()));
    if (Block *body = cast<StageOpInterface>(*leg.dataset.user_begin()).getElementBody())
      BlockArgument(getFieldArguments(*body)[leg.field]).setType(string);
  }
}
