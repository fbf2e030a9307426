// Puts reads and boundaries where the sources call for them.

#include "Stages/Builder.h"

#include "Core/Metering/Metered.h"
#include "Stages/Part.h"
#include "Stages/Read.h"

#include <numeric>

namespace pipec::runtime {
namespace {

/// A map that gives the first `keptFields` fields of its input, and then the results of `kernel`.
struct LeadingMap : StagePlan {
  LeadingMap(const StagePlan &stage, const KernelPlan *function, size_t keptFields) {
    name = stage.name;
    index = stage.index;
    number = stage.number;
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

} // namespace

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
  chain.append(metered(context, plan, makeMap(scope, plan, chain.schema())));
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
  chain.append(metered(context, map, makeMap(scope, map, chain.schema())));
  return runAhead(std::move(chain).toStage(), demand);
}

} // namespace pipec::runtime
