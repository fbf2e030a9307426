// Asks a pipeline for every nth output, so that nothing is read or computed for the others.

#include "Stages/Part.h"

#include "Core/Messages.h"

namespace pipec::runtime {
namespace {

/// Unlike `shard`, it lies below `distribute`, and so passes on what has been dealt.
class PartStage final : public Stage {
public:
  PartStage(StagePtr rows, Part part) : whole(std::move(rows)), part(part) {
    outputSchema = whole->schema();
    outputTraits = whole->traits();
    if (traits().length)
      outputTraits.length = part.countBefore(*traits().length);
  }

  ChunkPtr pull(const Request &request) override {
    picks.resize(request.rowsWithin(part.countBefore(whole->traits().limit())));
    if (picks.empty())
      return Chunk::end();
    for (int64_t row = 0; row < std::ssize(picks); ++row)
      picks[row] = part.position(request.position(row));
    ChunkPtr chunk = whole->pull({request.pass, 0, std::ssize(picks), picks.data()});
    chunk->isLast = chunk->rows < request.count;
    return chunk;
  }

  int64_t grain() const override { return whole->grain(); }

private:
  const StagePtr whole;
  const Part part;
  std::vector<int64_t> picks;
};

std::string describeObstacle(const StagePlan &plan) {
  if (plan.mayStall && plan.inputs.empty())
    return "this extern source only streams; give it a length and a way to get an element";
  if (plan.inputs.empty())
    return fmt::format("the data of {} can only be read in order, as when it is compressed or cut",
                       plan.name);
  if (plan.name == "shuffle")
    return "shuffle(n) must see every earlier element to find an output; shuffle() need not";
  if (plan.name == "map" || plan.name == "batch" || plan.name == "cache")
    return "an extern fn is called in order; declare it pure if it is";
  return fmt::format("{} must see every earlier element to find an output", plan.name);
}

} // namespace

void requireDivisible(const Context &context, const StagePlan &plan, const Stage &stage) {
  if (!stage.traits().isAddressable)
    throw Error(ErrorKind::Usage,
                fmt::format("the pipeline cannot be divided into {} parts: {}",
                            context.options.parts, describeObstacle(plan)),
                plan.location);
}

StagePtr keepOwnPart(Context &context, const StagePlan &plan, StagePtr whole) {
  if (context.options.parts == 1)
    return whole;
  requireDivisible(context, plan, *whole);
  wholeLength(context) = whole->traits().length;
  return std::make_unique<PartStage>(std::move(whole),
                                     Part{context.options.part, context.options.parts});
}

std::optional<int64_t> &wholeLength(Context &context) {
  struct Whole {
    std::optional<int64_t> length;
  };
  return context.shared<Whole>(context.plan.stages.back()).length;
}

} // namespace pipec::runtime
