// Turns a plan into stages, and puts reads and boundaries where the sources call for them.

#include "Core/KernelLauncher.h"
#include "Core/Messages.h"
#include "Sources/Sources.h"
#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

/// What the stages downstream want of one.
struct Demand {
  bool identity = false;
  /// False above a cache that may never ask for a second epoch.
  bool nextEpoch = true;

  Demand withIdentity(bool needed) const { return {identity || needed, nextEpoch}; }
};

bool draws(const StagePlan &plan) { return plan.kernel && plan.kernel->draws; }

class Builder {
public:
  explicit Builder(Context &context) : context(context), stages(context.plan.stages) {}

  StagePtr openOutput() {
    // The references are read before the last boundary, so that the consumer does not wait.
    const StagePlan *plan = &stages.back();
    std::optional<int64_t> depth;
    for (; plan->op == Op::Prefetch; plan = &inputOf(*plan))
      depth = std::max(depth.value_or(0), depthOf(*plan));
    StagePtr stage = readAll(Chain(open(*plan, {}))).toStage();
    if (!depth)
      return stage;
    return makePrefetch(context, std::move(stage), {.depth = *depth, .delivers = true});
  }

private:
  const StagePlan &inputOf(const StagePlan &plan) const { return stages[plan.inputs[0]]; }

  int64_t depthOf(const StagePlan &plan) const {
    Arguments arguments(context.values, plan);
    return arguments.has("depth") ? arguments.integer("depth", 0) : 0;
  }

  StagePtr open(const StagePlan &plan, Demand demand) {
    try {
      return openUnlocated(plan, demand);
    } catch (const Error &error) {
      throw located(error, plan.location);
    }
  }

  StagePtr openUnlocated(const StagePlan &plan, Demand demand) {
    switch (plan.op) {
    case Op::Range:
      return openRange(context, plan, demand.identity);
    case Op::ImageFolder:
      return openImageFolder(context, plan, demand.identity);
    case Op::FixedRecords:
      return openFixedRecords(context, plan, demand.identity);
    case Op::Map:
      return openMaps(plan, 1, demand).toStage();
    case Op::Batch:
      return openBatch(plan, demand);
    case Op::Shuffle:
      return openShuffle(plan, demand);
    case Op::Zip:
      return openZip(plan, demand);
    case Op::Cache:
      return makeCache(
          context, plan,
          readAll(openMaps(inputOf(plan), plan.covers, {true, demand.nextEpoch && !plan.replay})));
    case Op::Prefetch:
      return openPrefetch(plan, demand);
    }
    __builtin_unreachable();
  }

  /// Opens `count` maps that end with `plan`, as transforms of the stage above them.
  Chain openMaps(const StagePlan &plan, size_t count, Demand demand) {
    if (count == 0)
      return Chain(open(plan, demand));
    Chain chain = openMaps(inputOf(plan), count - 1, demand.withIdentity(draws(plan)));
    if (plan.kernel)
      chain = read(std::move(chain), plan.kernel->reads);
    chain.append(makeMap(context, plan, chain.schema()));
    return chain;
  }

  StagePtr openBatch(const StagePlan &plan, Demand demand) {
    Chain chain(open(inputOf(plan), demand.withIdentity(draws(plan))));
    chain = plan.kernel ? read(std::move(chain), plan.kernel->reads) : readAll(std::move(chain));
    return makeBatch(context, plan, std::move(chain).toStage(), demand.identity);
  }

  StagePtr openShuffle(const StagePlan &plan, Demand demand) {
    StagePtr input = open(inputOf(plan), demand);
    if (!plan.arguments.contains("buffer_size") && input->traits().isAddressable)
      return makeIndexShuffle(context, plan, std::move(input));
    // A buffer waits for each chunk, so another thread must launch the jobs of the next ones.
    if (input->traits().defers && context.plan.chunked)
      input = makePrefetch(context, std::move(input), {.crossesEpochs = demand.nextEpoch});
    return makeBufferShuffle(context, plan, std::move(input));
  }

  StagePtr openZip(const StagePlan &plan, Demand demand) {
    std::vector<StagePtr> inputs;
    inputs.reserve(plan.inputs.size());
    for (size_t input : plan.inputs)
      inputs.push_back(open(stages[input], demand));
    return makeZip(context, std::move(inputs), demand.identity);
  }

  StagePtr openPrefetch(const StagePlan &plan, Demand demand) {
    int64_t depth = depthOf(plan);
    StagePtr input = open(inputOf(plan), demand);
    // Where pulling never waits, a thread has nothing to hide.
    if (!input->traits().blocks)
      return input;
    return makePrefetch(context, std::move(input), {depth, demand.nextEpoch});
  }

  Chain read(Chain chain, const std::vector<size_t> &fields) {
    for (size_t field : fields)
      if (chain.schema().columns[field].source)
        chain.append(makeRead(context, chain.schema(), field));
    return chain;
  }

  Chain readAll(Chain chain) {
    for (size_t field = 0; field < chain.schema().fieldCount; ++field)
      chain = read(std::move(chain), {field});
    return chain;
  }

  Context &context;
  const std::vector<StagePlan> &stages;
};

} // namespace

StagePtr openPipeline(Context &context) {
  runSetup(context);
  return Builder(context).openOutput();
}

} // namespace pipec::runtime
