// Opens the stages that wait: extern sources, and prefetches.

#include "Sources/ExternSource.h"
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

StagePtr openExternSource(Builder &builder, const StagePlan &plan, Demand demand) {
  bool streams = builder.context.externs.at(plan.externIndex).definition->next != nullptr;
  return (streams ? openExternStream : openExternTable)(builder.scope, plan, demand.marks);
}

} // namespace

Operators externOperators() {
  return {{"extern_source", openExternSource}, {"prefetch", openPrefetch}};
}

} // namespace pipec::runtime
