// Turns a plan into stages, and puts reads and boundaries where the sources call for them.

#include "Builtins/BuiltinSite.h"
#include "Cache/Provenance.h"
#include "Core/Activity.h"
#include "Core/KernelLauncher.h"
#include "Core/Messages.h"
#include "Cuda/ToDevice.h"
#include "Stages/Builder.h"
#include "Stages/Part.h"
#include "Stages/Read.h"

#include <numeric>
#include <set>

namespace pipec::runtime {
namespace {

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

Operators allOperators() {
  Operators all = orderOperators();
  all.merge(elementOperators());
  all.merge(batchingOperators());
  all.merge(externOperators());
  // Only a pipeline that has found no GPU opens it here.
  all["to_device"] = [](Builder &builder, const StagePlan &plan, Demand demand) {
    return builder.openInput(plan, demand);
  };
  all.merge(readerOperators());
  return all;
}

/// The most that the stage, or those below it, can gain if its inputs can be addressed.
Addressing passedAddressing(const StagePlan &plan) {
  static const std::set<std::string_view> keepPositions = {
      "map",       "zip",          "batch",        "repeat", "concatenate", "take",
      "skip",      "shard",        "distribute",   "cache",  "prefetch",    "split",
      "enumerate", "padded_batch", "ragged_batch", "window", "to_device"};
  // These keep a length, or pass references on unread.
  static const std::set<std::string_view> keepSome = {"shuffle", "mix", "scan"};
  if (plan.inputs.empty() || keepPositions.contains(plan.name))
    return Addressing::Needed;
  return keepSome.contains(plan.name) ? Addressing::Useful : Addressing::Unused;
}

} // namespace

StagePtr Builder::open(const StagePlan &plan, Demand demand) {
  static const Operators operators = allOperators();
  Activity activity(context, &plan);
  try {
    auto found = operators.find(plan.name);
    if (found == operators.end())
      throw dataError("this runtime cannot run the stage '{}'", plan.name);
    if (scope.isNested() && plan.inputs.empty())
      SourceLog::of(context)->note(scope, plan);
    demand.addressing = std::min(demand.addressing, passedAddressing(plan));
    if (context.options.parts == 1 || scope.isNested())
      return found->second(*this, plan, demand);
    StagePtr stage = found->second(*this, plan, demand.atLeast(Addressing::Needed));
    requireDivisible(context, plan, *stage);
    return stage;
  } catch (const Error &error) {
    throw located(error, plan.location);
  }
}

StagePtr Builder::openRead(const StagePlan &plan, Demand demand) {
  return readAll(Chain(open(plan, demand))).toStage();
}

StagePtr Builder::openOutput(const StagePlan &plan, Demand demand) {
  return keepOwnPart(context, plan, openRead(plan, demand));
}

Chain Builder::openMaps(const StagePlan &plan, size_t count, Demand demand) {
  if (count == 0)
    return Chain(open(plan, demand));
  Chain chain =
      readForKernel(openMaps(inputOf(plan), count - 1, demand.forKernel(plan)), plan, demand);
  chain.append(makeMap(scope, plan, chain.schema()));
  return chain;
}

Chain Builder::read(Chain chain, const std::vector<size_t> &fields) {
  appendReads(context, chain, fields);
  return chain;
}

Chain Builder::readAll(Chain chain) {
  std::vector<size_t> fields(chain.schema().fieldCount);
  std::iota(fields.begin(), fields.end(), 0);
  return read(std::move(chain), fields);
}

Chain Builder::readForKernel(Chain chain, const StagePlan &plan, Demand demand) {
  if (demand.ignoresErrors)
    return readAll(std::move(chain));
  if (!plan.kernel)
    return chain;
  // A filter leaves the other fields unread, since it may drop their rows.
  std::vector<size_t> fields = plan.name == "map"
                                   ? withRemoteSiblings(chain.schema(), plan.kernel->reads)
                                   : plan.kernel->reads;
  return read(std::move(chain), fields);
}

StagePtr Builder::runAhead(StagePtr input, Demand demand) {
  if (!input->traits().defers || !context.plan.chunked || scope.isNested())
    return input;
  return makePrefetch(context, std::move(input), {.crossesEpochs = demand.nextEpoch});
}

StagePtr Builder::computeAhead(Chain chain, const StagePlan &plan, const KernelPlan *kernel,
                               size_t keptFields, Demand demand) {
  const auto &map = context.shared<LeadingMap>(plan, plan, kernel, keptFields);
  chain = readForKernel(std::move(chain), map, demand);
  chain.append(makeMap(scope, map, chain.schema()));
  return runAhead(std::move(chain).toStage(), demand);
}

StagePtr openPipeline(Scope &scope, Demand demand) {
  const PipelinePlan &pipeline = scope.context.plan;
  if (pipeline.setup)
    runSetup(scope, *pipeline.setup, pipeline.location);
  for (const auto &site : builtinSitesOf(scope.context))
    site->prepare(scope);
  Builder builder(scope, pipeline.stages);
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
  return makePrefetch(scope.context, std::move(stage),
                      {.depth = *depth, .delivers = true, .deepens = !scope.context.device});
}

} // namespace pipec::runtime
