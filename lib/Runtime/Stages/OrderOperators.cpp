// Opens the basic sources and operators, and those that decide order and extent.

#include "Core/Messages.h"
#include "Sources/Sources.h"
#include "Stages/Builder.h"
#include "Stages/LastPosition.h"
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
  bool isWhole = !plan.arguments.contains("buffer_size");
  StagePtr input = builder.openInput(plan, isWhole ? demand.atLeast(Addressing::Needed) : demand);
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

using Names = std::initializer_list<std::string_view>;

bool isOneOf(const StagePlan &plan, Names names) {
  return std::ranges::count(names, plan.name) > 0;
}

/// The nearest stage from `plan` up that is not one of `names`.
const StagePlan &above(const Builder &builder, const StagePlan &plan, Names names) {
  size_t index = plan.index;
  while (isOneOf(builder.stages[index], names))
    index = builder.stages[index].inputs[0];
  return builder.stages[index];
}

/// Whether a row of the stage may take many calls of an extern: it, or one above it, groups rows
/// that take one. `isGrouped` says that a stage below does so.
bool groupsCalls(const Builder &builder, const StagePlan &plan, bool isGrouped = false) {
  isGrouped |= isOneOf(plan, {"batch", "padded_batch", "ragged_batch", "window"});
  if (isGrouped && (plan.mayStall || (plan.kernel && plan.kernel->cost == Cost::Blocking)))
    return true;
  return std::ranges::any_of(plan.inputs, [&](size_t input) {
    return groupsCalls(builder, builder.stages[input], isGrouped);
  });
}

/// Lets one of several inputs work while the others do. The jobs of all inputs overlap anyway, so a
/// thread is needed only by one that works or waits while it is pulled, or that would fill the
/// scheduler with calls for one row. It reads no more than `rows`.
StagePtr runBeside(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand,
                   int64_t rows = INT64_MAX) {
  bool hasThread = isOneOf(above(builder, plan, {"map"}), {"prefetch", "extern_source"});
  bool needsThread =
      (input->traits().blocks && !input->traits().isAddressable) || groupsCalls(builder, plan);
  if (hasThread || !needsThread || !builder.context.plan.chunked || builder.scope.isNested())
    return input;
  if (rows < input->traits().limit())
    input = makeSlice(std::move(input), 0, rows);
  return makePrefetch(builder.context, std::move(input),
                      {.crossesEpochs = demand.nextEpoch, .keepsGrain = !plan.mayStall});
}

StagePtr openZip(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<StagePtr> inputs = openInputs(builder, plan, demand);
  int64_t shortest = INT64_MAX;
  for (const StagePtr &input : inputs)
    shortest = std::min(shortest, input->traits().limit());
  std::vector<bool> mayStall;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const StagePlan &branch = builder.inputOf(plan, input);
    mayStall.push_back(branch.mayStall);
    // One more row reaches the checksum of a file that is as long as the shortest.
    inputs[input] = runBeside(builder, branch, std::move(inputs[input]), demand,
                              saturatingSum(shortest, branch.mayStall ? 0 : 1));
  }
  return makeZip(builder.context, std::move(inputs), std::move(mayStall), demand.marks);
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
                         fmt::format("distribute() yields nothing: it has {} element{} for {} "
                                     "ranks; repeat() before it, or use remainder = \"pad\"",
                                     length, length == 1 ? "" : "s", deal.hands));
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
