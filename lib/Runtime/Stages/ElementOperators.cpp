// Opens the operators that look at each element, and those with nested datasets.

#include "Stages/Elements.h"

namespace pipec::runtime {
namespace {

using Make = StagePtr (*)(Scope &, const StagePlan &, StagePtr, Demand);

/// A map that gives the first `keptFields` fields of its input, and then the results of `kernel`.
struct LeadingMap : StagePlan {
  LeadingMap(const StagePlan &stage, const KernelPlan *function, size_t keptFields) {
    name = stage.name;
    index = stage.index;
    location = stage.location;
    parallel = stage.parallel;
    if (function)
      kernel = *function;
    for (size_t field = 0; field < keptFields; ++field)
      sources.push_back({false, field});
    for (size_t result = 0; function && result < function->results.size(); ++result)
      sources.push_back({true, result});
  }
};

/// The stage's input with the results of its kernel, computed in parallel and ahead.
StagePtr openComputed(Builder &builder, const StagePlan &plan, const KernelPlan *kernel,
                      size_t keptFields, Demand demand) {
  const auto &map = builder.context.shared<LeadingMap>(plan, plan, kernel, keptFields);
  Chain chain =
      builder.readForKernel(Chain(builder.openInput(plan, demand.forKernel(map))), map, demand);
  chain.append(makeMap(builder.scope, map, chain.schema()));
  return builder.runAhead(std::move(chain).toStage(), demand);
}

template <Make MakeStage>
StagePtr openWithPredicate(Builder &builder, const StagePlan &plan, Demand demand) {
  StagePtr input = openComputed(builder, plan, &plan.kernel.value(), plan.fields.size(), demand);
  return MakeStage(builder.scope, plan, std::move(input), demand);
}

template <Make MakeStage>
StagePtr openNested(Builder &builder, const StagePlan &plan, Demand demand) {
  // A nested scope takes these from its element.
  Demand ofParents = demand.with({.identity = true, .rounds = true, .padding = true});
  const KernelPlan *setup = plan.nestedSetup ? &plan.nestedSetup->kernel : nullptr;
  return MakeStage(builder.scope, plan, openComputed(builder, plan, setup, 0, ofParents), demand);
}

StagePtr openIgnoreErrors(Builder &builder, const StagePlan &plan, Demand demand) {
  Demand ofInput = demand;
  ofInput.ignoresErrors = true;
  StagePtr input = builder.runAhead(builder.openRead(builder.inputOf(plan), ofInput), demand);
  return makeIgnoreErrors(builder.scope, plan, std::move(input), demand);
}

StagePtr openEnumerate(Builder &builder, const StagePlan &plan, Demand demand) {
  return makeEnumerate(builder.scope, plan, builder.openInput(plan, demand));
}

StagePtr openScan(Builder &builder, const StagePlan &plan, Demand demand) {
  Chain chain =
      builder.readForKernel(Chain(builder.openInput(plan, demand.forKernel(plan))), plan, demand);
  return makeScan(builder.scope, plan, builder.runAhead(std::move(chain).toStage(), demand),
                  demand);
}

} // namespace

Operators elementOperators() {
  return {{"filter", openWithPredicate<makeFilter>},
          {"take_while", openWithPredicate<makeTakeWhile>},
          {"ignore_errors", openIgnoreErrors},
          {"enumerate", openEnumerate},
          {"scan", openScan},
          {"flat_map", openNested<makeInterleave>},
          {"interleave", openNested<makeInterleave>},
          {"mix_each", openNested<makeMixEach>}};
}

} // namespace pipec::runtime
