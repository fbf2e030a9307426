// Opens the basic sources and operators, and those that decide order and extent.

#include "Core/Messages.h"
#include "Sources/Sources.h"
#include "Stages/Builder.h"
#include "Stages/Order.h"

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
  bool isWhole = !plan.arguments.contains("buffer_size");
  if (isWhole && input->traits().isEndless)
    throw dataError("shuffle() needs the whole of its input, which never ends; shuffle before "
                    "repeat(), or use shuffle(n) for a buffer of n elements");
  if (isWhole && input->traits().isAddressable)
    return makeIndexShuffle(builder.scope, plan, std::move(input));
  return makeBufferShuffle(builder.scope, plan, builder.runAhead(std::move(input), demand));
}

std::vector<StagePtr> openInputs(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<StagePtr> inputs(plan.inputs.size());
  for (size_t input = 0; input < inputs.size(); ++input)
    inputs[input] = builder.openInput(plan, demand, input);
  return inputs;
}

StagePtr openZip(Builder &builder, const StagePlan &plan, Demand demand) {
  return makeZip(builder.context, openInputs(builder, plan, demand), demand.marks);
}

/// A field stays a reference only if it is one in every input.
template <StagePtr (*Make)(Scope &, const StagePlan &, std::vector<StagePtr>)>
StagePtr openMerge(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<StagePtr> inputs = openInputs(builder, plan, demand);
  std::vector<size_t> fields;
  for (const StagePtr &input : inputs)
    for (size_t field = 0; field < plan.fields.size(); ++field)
      if (!input->schema().columns[field].source)
        fields.push_back(field);
  for (StagePtr &input : inputs)
    input = builder.read(Chain(std::move(input)), fields).toStage();
  return Make(builder.scope, plan, std::move(inputs));
}

StagePtr openRepeat(Builder &builder, const StagePlan &plan, Demand demand) {
  return makeRepeat(builder.scope, plan, builder.openInput(plan, demand), demand.marks,
                    !plan.variesByRound);
}

/// A negative count stands for all, here and in `skip`.
StagePtr openTake(Builder &builder, const StagePlan &plan, Demand demand) {
  int64_t count = Arguments(builder.scope.values, plan).integer("count");
  StagePtr input = builder.openInput(plan, demand);
  return count < 0 ? std::move(input) : makeSlice(std::move(input), 0, count);
}

StagePtr openSkip(Builder &builder, const StagePlan &plan, Demand demand) {
  int64_t count = Arguments(builder.scope.values, plan).integer("count");
  StagePtr input = builder.openInput(plan, demand);
  return count < 0 ? makeSlice(std::move(input), 0, 0) : makeSlice(std::move(input), count, {});
}

StagePtr openShard(Builder &builder, const StagePlan &plan, Demand demand) {
  Arguments arguments(builder.scope.values, plan);
  Deal deal{arguments.integer("count", 1), arguments.integer("index", 0)};
  if (deal.hand >= deal.hands)
    throw arguments.invalid(
        "index", fmt::format("must be less than the {} shards, but is {}", deal.hands, deal.hand));
  return makeDeal(builder.context, builder.openInput(plan, demand), deal, demand.marks);
}

StagePtr openDistribute(Builder &builder, const StagePlan &plan, Demand demand) {
  const LoaderOptions &options = builder.context.options;
  Deal deal{options.world.value_or(1), options.rank.value_or(0), plan.remainder};
  StagePtr input = builder.openInput(plan, demand);
  int64_t length = input->traits().limit();
  if (length > 0 && length < deal.hands && deal.remainder == Remainder::Drop &&
      !builder.scope.isNested())
    builder.context.warn(plan.location,
                         fmt::format("distribute() yields nothing: it has {} element{} for {} "
                                     "ranks; repeat() before it, or use remainder = \"pad\"",
                                     length, length == 1 ? "" : "s", deal.hands));
  return makeDeal(builder.context, std::move(input), deal, demand.marks);
}

StagePtr openSplit(Builder &builder, const StagePlan &plan, Demand demand) {
  return makeSplit(builder.scope, plan,
                   builder.openInput(plan, demand.with({.identity = true, .name = true})),
                   !plan.variesByRound);
}

} // namespace

Operators orderOperators() {
  return {{"range", openSource<openRange>},
          {"image_folder", openSource<openImageFolder>},
          {"fixed_records", openSource<openFixedRecords>},
          {"map", openMap},
          {"batch", openBatch},
          {"shuffle", openShuffle},
          {"zip", openZip},
          {"concatenate", openMerge<makeConcatenate>},
          {"mix", openMerge<makeMix>},
          {"repeat", openRepeat},
          {"take", openTake},
          {"skip", openSkip},
          {"shard", openShard},
          {"distribute", openDistribute},
          {"split", openSplit}};
}

} // namespace pipec::runtime
