// Opens the stages that have no input.

#include "Operators/Operators.h"
#include "Sources/ExternSource.h"
#include "Sources/Listed.h"
#include "Tables/Tables.h"

namespace pipec::runtime {
namespace {

template <StagePtr (*Open)(Scope &, const StagePlan &, Marks)>
StagePtr openSource(Builder &builder, const StagePlan &plan, Demand demand) {
  return Open(builder.scope, plan, demand.marks);
}

StagePtr openExternSource(Builder &builder, const StagePlan &plan, Demand demand) {
  bool streams = builder.context.externs.at(plan.externIndex).definition->next != nullptr;
  return (streams ? openExternStream : openExternTable)(builder.scope, plan, demand.marks);
}

} // namespace

Operators sourceOperators() {
  return {{"range", openSource<openRange>},
          {"from_slices", openSource<openSlices>},
          {"image_folder", openSource<openImageFolder>},
          {"files", openSource<openFiles>},
          {"list_files", openSource<openFiles>},
          {"fixed_records", openSource<openFixedRecords>},
          {"tfrecord", openTfRecord},
          {"webdataset", openWebDataset},
          {"text_lines", openTextLines},
          {"csv", openCsv},
          {"jsonl", openJsonLines},
          {"npy", openNpy},
          {"extern_source", openExternSource}};
}

} // namespace pipec::runtime
