// Opens the stages that wait: extern sources, and prefetches.

#include "Stages/Builder.h"

namespace pipec::runtime {
namespace {

StagePtr openPrefetch(Builder &builder, const StagePlan &plan, Demand demand) {
  int64_t depth = prefetchDepth(builder.scope, plan);
  StagePtr input = builder.openInput(plan, demand);
  // Where pulling never waits, a thread has nothing to hide.
  if (!input->traits().blocks)
    return input;
  return makePrefetch(builder.context, std::move(input), {depth, demand.nextEpoch});
}

} // namespace

Operators externOperators() { return {{"prefetch", openPrefetch}}; }

} // namespace pipec::runtime
