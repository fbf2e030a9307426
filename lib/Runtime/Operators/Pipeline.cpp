// Turns a plan into stages.

#include "Operators/Pipeline.h"

#include "Builtins/SiteMakers.h"
#include "Cache/Provenance.h"
#include "Core/Activity.h"
#include "Core/KernelLauncher.h"
#include "Core/Messages.h"
#include "Core/Metering/Metered.h"
#include "Core/OperatorTable.h"
#include "Cuda/ToDevice.h"
#include "Operators/Operators.h"
#include "Stages/Part.h"

namespace pipec::runtime {
namespace {

Operators allOperators() {
  Operators all = sourceOperators();
  all.merge(transformOperators());
  all.merge(groupingOperators());
  all.merge(orderOperators());
  return all;
}

/// The most that the stage, or those below it, can gain if its inputs can be addressed.
Addressing passedAddressing(const StagePlan &plan) {
  const OperatorFacts &facts = factsOf(plan.name);
  if (plan.inputs.empty() || facts.has(OperatorFacts::KeepsPositions))
    return Addressing::Needed;
  return facts.has(OperatorFacts::LikesPositions) ? Addressing::Useful : Addressing::Unused;
}

StagePtr openStage(Builder &builder, const StagePlan &plan, Demand demand) {
  static const Operators operators = allOperators();
  Scope &scope = builder.scope;
  Context &context = builder.context;
  Activity activity(context, &plan, Activity::Kind::Opening);
  try {
    auto found = operators.find(plan.name);
    if (found == operators.end())
      throw dataError("this runtime cannot run the stage '{}'", plan.name);
    if (scope.isNested() && plan.inputs.empty())
      SourceLog::of(context)->note(scope, plan);
    demand.addressing = std::min(demand.addressing, passedAddressing(plan));
    if (context.options.parts == 1 || scope.isNested())
      return metered(context, plan, found->second(builder, plan, demand));
    StagePtr stage = found->second(builder, plan, demand.atLeast(Addressing::Needed));
    requireDivisible(context, plan, *stage);
    return metered(context, plan, std::move(stage));
  } catch (const Error &error) {
    throw located(error, plan.location);
  }
}

} // namespace

StagePtr openPipeline(Scope &scope, Demand demand) {
  const PipelinePlan &pipeline = scope.context.plan;
  scope.context.builtins = &builtinSitesOf(scope.context);
  if (pipeline.setup)
    runSetup(scope, *pipeline.setup, pipeline.location);
  for (const auto &site : *scope.context.builtins)
    site->prepare(scope);
  Builder builder(scope, pipeline.stages, openStage);
  // The references are read before the last boundary, so that the consumer does not wait.
  const StagePlan *plan = &pipeline.stages.back();
  std::optional<int64_t> depth;
  for (; plan->name == "prefetch"; plan = &builder.inputOf(*plan))
    depth = std::max(depth.value_or(0), prefetchDepth(scope, *plan));
  StagePtr stage = cuda::openOnDevice(builder, *plan);
  if (!stage)
    stage = builder.openOutput(*plan, demand);
  if (!depth)
    return stage;
  Activity activity(scope.context, &pipeline.stages.back(), Activity::Kind::Opening);
  stage = makePrefetch(scope.context, std::move(stage),
                       {.depth = *depth, .delivers = true, .deepens = !scope.context.device});
  return metered(scope.context, pipeline.stages.back(), std::move(stage));
}

} // namespace pipec::runtime
