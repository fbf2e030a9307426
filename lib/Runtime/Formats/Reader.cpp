// Chooses between streaming and addressing.

#include "Formats/Reader.h"

#include "Formats/RecordFiles.h"

namespace pipec::runtime {

StagePtr openReader(Builder &builder, const StagePlan &plan, Demand demand,
                    std::shared_ptr<const Format> format) {
  auto files = std::make_shared<RecordFiles>(builder.scope, plan, std::move(format));
  StagePtr records = addressRecords(builder.scope, files, demand);
  if (!records)
    records = streamRecords(builder.scope, files, demand);
  if (!files->format->parses)
    return records;
  Chain chain = builder.readAll(Chain(std::move(records)));
  chain.append(makeParse(std::move(files), chain.schema()));
  return std::move(chain).toStage();
}

} // namespace pipec::runtime
