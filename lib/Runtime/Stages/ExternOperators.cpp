// Opens the stages that wait: extern sources, and prefetches.

#include "Stages/Builder.h"

namespace pipec::runtime {
namespace {

StagePtr openPrefetch(Builder &builder, const StagePlan &plan, Demand demand) {
  int64_t depth = prefetchDepth(builder.scope, plan);
  StagePtr input = builder.openInput(plan, demand);
  // Where pulling never waits, a thread has nothing to hide. A nested dataset is read ahead by
  // the stage that holds it, which must also see all its jobs.
  if (!input->traits().blocks || builder.scope.isNested())
    return input;
  return makePrefetch(builder.context, std::move(input), {depth, demand.nextEpoch});
}

} // namespace

Operators externOperators() { return {{"prefetch", openPrefetch}}; }

} // namespace pipec::runtime
