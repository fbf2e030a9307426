// Opens the operators that apply a function to each element.

#include "Operators/Operators.h"
#include "Stages/Elements.h"

namespace pipec::runtime {
namespace {

StagePtr openMap(Builder &builder, const StagePlan &plan, Demand demand) {
  return builder.openMaps(plan, 1, demand).toStage();
}

using Make = StagePtr (*)(Scope &, const StagePlan &, StagePtr, Demand);

/// The stage's input with the results of its kernel, computed in parallel and ahead.
StagePtr openComputed(Builder &builder, const StagePlan &plan, const KernelPlan *kernel,
                      size_t keptFields, Demand demand) {
  Chain chain(builder.openInput(plan, kernel ? demand.with(kernel->marks()) : demand));
  return builder.computeAhead(std::move(chain), plan, kernel, keptFields, demand);
}

template <Make MakeStage>
StagePtr openWithPredicate(Builder &builder, const StagePlan &plan, Demand demand) {
  StagePtr input = openComputed(builder, plan, &plan.kernel.value(), plan.fields.size(), demand);
  return MakeStage(builder.scope, plan, std::move(input), demand);
}

template <decltype(makeInterleave) MakeStage>
StagePtr openNested(Builder &builder, const StagePlan &plan, Demand demand) {
  // A nested scope takes these from its element.
  Demand ofParents = demand.with({.identity = true, .rounds = true, .padding = true});
  const KernelPlan *setup = plan.nestedSetup ? &plan.nestedSetup->kernel : nullptr;
  return MakeStage(builder, plan, openComputed(builder, plan, setup, 0, ofParents), demand);
}

StagePtr openScan(Builder &builder, const StagePlan &plan, Demand demand) {
  Chain chain =
      builder.readForKernel(Chain(builder.openInput(plan, demand.forKernel(plan))), plan, demand);
  return makeScan(builder.scope, plan, builder.runAhead(std::move(chain).toStage(), demand),
                  demand);
}

} // namespace

Operators transformOperators() {
  return {{"map", openMap},
          {"filter", openWithPredicate<makeFilter>},
          {"take_while", openWithPredicate<makeTakeWhile>},
          {"scan", openScan},
          {"flat_map", openNested<makeInterleave>},
          {"interleave", openNested<makeInterleave>},
          {"mix_each", openNested<makeMixEach>}};
}

} // namespace pipec::runtime
