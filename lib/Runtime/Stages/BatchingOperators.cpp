// Opens the operators that regroup elements, the sources of files and slices, and caches.

#include "Stages/Builder.h"

namespace pipec::runtime {
namespace {

StagePtr openCache(Builder &builder, const StagePlan &plan, Demand demand) {
  demand.marks.identity = true;
  demand.nextEpoch &= !plan.replay;
  return makeCache(builder.scope, plan,
                   builder.readAll(builder.openMaps(builder.inputOf(plan), plan.covers, demand)));
}

} // namespace

Operators batchingOperators() { return {{"cache", openCache}}; }

} // namespace pipec::runtime
