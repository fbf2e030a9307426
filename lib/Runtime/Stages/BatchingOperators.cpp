// Opens the operators that regroup elements, the sources of files and slices, and caches.

#include "Cache/Caches.h"
#include "Sources/Listed.h"
#include "Stages/Regrouping.h"

namespace pipec::runtime {
namespace {

StagePtr openFromSlices(Builder &builder, const StagePlan &plan, Demand demand) {
  return openSlices(builder.scope, plan, demand.marks);
}

StagePtr openFileList(Builder &builder, const StagePlan &plan, Demand demand) {
  return openFiles(builder.scope, plan, demand.marks);
}

StagePtr openCache(Builder &builder, const StagePlan &plan, Demand demand) {
  demand.marks.identity = true;
  demand.nextEpoch &= !plan.replay;
  auto make = plan.arguments.contains("directory") ? makeDiskCache : makeMemoryCache;
  return make(builder.scope, plan,
              builder.readAll(builder.openMaps(builder.inputOf(plan), plan.covers, demand)));
}

} // namespace

Operators batchingOperators() {
  return {{"from_slices", openFromSlices},
          {"files", openFileList},
          {"list_files", openFileList},
          {"padded_batch", openWindows},
          {"ragged_batch", openWindows},
          {"window", openWindows},
          {"bucket_by_length", openBuckets},
          {"unbatch", openUnbatch},
          {"pack", openPack},
          {"cache", openCache}};
}

} // namespace pipec::runtime
