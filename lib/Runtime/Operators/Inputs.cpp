// Decides which inputs get a thread of their own.

#include "Operators/Inputs.h"

#include "Core/OperatorTable.h"
#include "Stages/Order.h"

namespace pipec::runtime {
namespace {

bool isOneOf(const StagePlan &plan, Names names) {
  return std::ranges::count(names, plan.name) > 0;
}

/// Whether a row of the stage may take many calls of an extern: it, or one above it, groups rows
/// that take one. `isGrouped` says that a stage below does so.
bool groupsCalls(const Builder &builder, const StagePlan &plan, bool isGrouped = false) {
  isGrouped |= factsOf(plan.name).has(OperatorFacts::FixedBatch) || plan.name == "window";
  if (isGrouped && (plan.mayStall || (plan.kernel && plan.kernel->cost == Cost::Blocking)))
    return true;
  return std::ranges::any_of(plan.inputs, [&](size_t input) {
    return groupsCalls(builder, builder.stages[input], isGrouped);
  });
}

} // namespace

const StagePlan &above(const Builder &builder, const StagePlan &plan, Names names) {
  size_t index = plan.index;
  while (isOneOf(builder.stages[index], names))
    index = builder.stages[index].inputs[0];
  return builder.stages[index];
}

std::vector<StagePtr> openInputs(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<StagePtr> inputs(plan.inputs.size());
  for (size_t input = 0; input < inputs.size(); ++input)
    inputs[input] = builder.openInput(plan, demand, input);
  return inputs;
}

StagePtr runBeside(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand,
                   int64_t rows) {
  bool hasThread = isOneOf(above(builder, plan, {"map"}), {"prefetch", "extern_source"});
  bool needsThread =
      (input->traits().blocks && !input->traits().isAddressable) || groupsCalls(builder, plan);
  if (hasThread || !needsThread || !builder.context.plan.chunked || builder.scope.isNested())
    return input;
  if (rows < input->traits().limit())
    input = makeSlice(std::move(input), 0, rows);
  return makePrefetch(builder.context, std::move(input),
                      {.crossesEpochs = demand.nextEpoch, .keepsGrain = !plan.mayStall});
}

} // namespace pipec::runtime
