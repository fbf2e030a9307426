// Opens the operators that decide which elements come, and when.

#include "Cache/Caches.h"
#include "Core/Messages.h"
#include "Operators/Inputs.h"
#include "Operators/Operators.h"
#include "Stages/Elements.h"
#include "Stages/LastPosition.h"
#include "Stages/Order.h"

namespace pipec::runtime {
namespace {

StagePtr openShuffle(Builder &builder, const StagePlan &plan, Demand demand) {
  bool isWhole = !plan.arguments.contains("buffer_size");
  StagePtr input = builder.openInput(plan, isWhole ? demand.atLeast(Addressing::Needed) : demand);
  if (isWhole && input->traits().isEndless)
    throw dataError("shuffle() needs the whole of its input, which never ends; shuffle before "
                    "repeat(), or use shuffle(n) for a buffer of n elements");
  if (isWhole && input->traits().isAddressable)
    return makeIndexShuffle(builder.scope, plan, std::move(input));
  return makeBufferShuffle(builder.scope, plan, builder.runAhead(std::move(input), demand));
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
  for (size_t input = 0; input < inputs.size(); ++input) {
    StagePtr read = builder.read(Chain(std::move(inputs[input])), fields).toStage();
    inputs[input] = runBeside(builder, builder.inputOf(plan, input), std::move(read), demand);
  }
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
  if (count <= 0)
    return count < 0 ? makeSlice(std::move(input), 0, 0) : std::move(input);
  Traits traits = input->traits();
  return guardLastPosition(plan, traits, makeSlice(std::move(input), count, {}));
}

StagePtr openDealt(Builder &builder, const StagePlan &plan, Demand demand, const Deal &deal) {
  return builder.openInput(plan, deal.hands > 1 ? demand.atLeast(Addressing::Useful) : demand);
}

StagePtr openShard(Builder &builder, const StagePlan &plan, Demand demand) {
  Arguments arguments(builder.scope.values, plan);
  Deal deal{arguments.integer("count", 1), arguments.integer("index", 0)};
  if (deal.hand >= deal.hands)
    throw arguments.invalid(
        "index", fmt::format("must be less than the {} shards, but is {}", deal.hands, deal.hand));
  StagePtr input = openDealt(builder, plan, demand, deal);
  Traits traits = input->traits();
  return guardLastPosition(plan, traits,
                           makeDeal(builder.context, std::move(input), deal, demand.marks));
}

StagePtr openDistribute(Builder &builder, const StagePlan &plan, Demand demand) {
  const LoaderOptions &options = builder.context.options;
  Deal deal{options.world.value_or(1), options.rank.value_or(0), plan.remainder};
  StagePtr input = openDealt(builder, plan, demand, deal);
  int64_t length = input->traits().limit();
  if (length > 0 && length < deal.hands && deal.remainder == Remainder::Drop &&
      !builder.scope.isNested())
    builder.context.warn(plan.location,
                         fmt::format("distribute() yields nothing: it has {} for {} "
                                     "ranks; repeat() before it, or use remainder = \"pad\"",
                                     withNoun(length, "element"), deal.hands));
  return makeDeal(builder.context, std::move(input), deal, demand.marks);
}

/// If the stage goes through the rounds of one repeat, which all have the same elements: how many
/// rows the shuffles below that repeat hold back.
std::optional<int64_t> findCycle(const Builder &builder, const StagePlan &plan) {
  const StagePlan &stage = above(builder, plan, {"map", "prefetch", "enumerate", "cache", "split"});
  if (stage.name == "shuffle" && stage.arguments.contains("buffer_size")) {
    std::optional<int64_t> held = findCycle(builder, builder.inputOf(stage));
    int64_t own = Arguments(builder.scope.values, stage).integer("buffer_size");
    return held ? std::optional(saturatingSum(*held, std::max<int64_t>(own, 0))) : std::nullopt;
  }
  bool isCycle =
      stage.name == "repeat" && stage.repeatDepth == 1 &&
      !above(builder, builder.inputOf(stage), {"map", "prefetch", "enumerate", "cache", "shuffle"})
           .variesByRound;
  return isCycle ? std::optional<int64_t>(0) : std::nullopt;
}

StagePtr openSplit(Builder &builder, const StagePlan &plan, Demand demand) {
  std::optional<int64_t> heldInCycle = findCycle(builder, builder.inputOf(plan));
  Demand ofInput = demand.with({.identity = true, .rounds = heldInCycle.has_value(), .name = true});
  return makeSplit(builder.scope, plan, builder.openInput(plan, ofInput), !plan.variesByRound,
                   heldInCycle);
}

StagePtr openIgnoreErrors(Builder &builder, const StagePlan &plan, Demand demand) {
  Demand ofInput = demand;
  ofInput.ignoresErrors = true;
  StagePtr input = builder.runAhead(builder.openRead(builder.inputOf(plan), ofInput), demand);
  return makeIgnoreErrors(builder.scope, plan, std::move(input), demand);
}

StagePtr openCache(Builder &builder, const StagePlan &plan, Demand demand) {
  demand.marks.identity = true;
  demand.nextEpoch &= !plan.replay;
  auto make = plan.arguments.contains("directory") ? makeDiskCache : makeMemoryCache;
  return make(builder.scope, plan,
              builder.readAll(builder.openMaps(builder.inputOf(plan), plan.covers, demand)));
}

StagePtr openPrefetch(Builder &builder, const StagePlan &plan, Demand demand) {
  int64_t depth = prefetchDepth(builder.scope, plan);
  StagePtr input = builder.openInput(plan, demand);
  // Where pulling never waits, a thread has nothing to hide. A nested dataset is read ahead by
  // the stage that holds it, which must also see all its jobs.
  if (!input->traits().blocks || builder.scope.isNested())
    return input;
  return makePrefetch(builder.context, std::move(input), {depth, demand.nextEpoch});
}

/// Only a pipeline that has found no GPU opens it here.
StagePtr openToDevice(Builder &builder, const StagePlan &plan, Demand demand) {
  return builder.openInput(plan, demand);
}

} // namespace

Operators orderOperators() {
  return {{"shuffle", openShuffle},
          {"repeat", openRepeat},
          {"take", openTake},
          {"skip", openSkip},
          {"shard", openShard},
          {"split", openSplit},
          {"distribute", openDistribute},
          {"ignore_errors", openIgnoreErrors},
          {"concatenate", openMerge<makeConcatenate>},
          {"mix", openMerge<makeMix>},
          {"cache", openCache},
          {"prefetch", openPrefetch},
          {"to_device", openToDevice}};
}

} // namespace pipec::runtime
