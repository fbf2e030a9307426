// Opens the basic sources and operators, and those that decide order and extent.

#include "Sources/Sources.h"
#include "Stages/Builder.h"

namespace pipec::runtime {
namespace {

template <StagePtr (*Open)(Scope &, const StagePlan &, Marks)>
StagePtr openSource(Builder &builder, const StagePlan &plan, Demand demand) {
  return Open(builder.scope, plan, demand.marks);
}

StagePtr openMap(Builder &builder, const StagePlan &plan, Demand demand) {
  return builder.openMaps(plan, 1, demand).toStage();
}

StagePtr openBatch(Builder &builder, const StagePlan &plan, Demand demand) {
  Chain chain(builder.openInput(plan, demand.forKernel(plan)));
  chain = plan.kernel ? builder.readForKernel(std::move(chain), plan, demand)
                      : builder.readAll(std::move(chain));
  return makeBatch(builder.scope, plan, std::move(chain).toStage(), demand.marks);
}

StagePtr openShuffle(Builder &builder, const StagePlan &plan, Demand demand) {
  StagePtr input = builder.openInput(plan, demand);
  if (!plan.arguments.contains("buffer_size") && input->traits().isAddressable)
    return makeIndexShuffle(builder.scope, plan, std::move(input));
  return makeBufferShuffle(builder.scope, plan, builder.runAhead(std::move(input), demand));
}

StagePtr openZip(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<StagePtr> inputs(plan.inputs.size());
  for (size_t input = 0; input < inputs.size(); ++input)
    inputs[input] = builder.openInput(plan, demand, input);
  return makeZip(builder.context, std::move(inputs), demand.marks);
}

} // namespace

Operators orderOperators() {
  return {{"range", openSource<openRange>},
          {"image_folder", openSource<openImageFolder>},
          {"fixed_records", openSource<openFixedRecords>},
          {"map", openMap},
          {"batch", openBatch},
          {"shuffle", openShuffle},
          {"zip", openZip}};
}

} // namespace pipec::runtime
