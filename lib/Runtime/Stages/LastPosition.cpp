// Arithmetic on positions saturates, which by itself would look like the end of the stream.

#include "Stages/LastPosition.h"

#include "Core/Messages.h"

namespace pipec::runtime {
namespace {

class Unending final : public Stage {
public:
  Unending(const StagePlan &plan, StagePtr rows) : plan(plan), input(std::move(rows)) {
    outputSchema = input->schema();
    outputTraits = input->traits();
  }

  ChunkPtr pull(const Request &request) override {
    ChunkPtr chunk = input->pull(request);
    if (chunk->isLast && !chunk->breakage)
      chunk->breakage = makeFailure(pastLastPosition(plan));
    return chunk;
  }
  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    input->collect(pass, position, hints);
  }
  int64_t grain() const override { return input->grain(); }

private:
  const StagePlan &plan;
  const StagePtr input;
};

} // namespace

Error pastLastPosition(const StagePlan &plan) {
  return located(dataError("this reaches further into an endless stream than an i64 can count"),
                 plan.location);
}

StagePtr guardLastPosition(const StagePlan &plan, Traits input, StagePtr stage) {
  if (!input.isEndless || !input.isAddressable)
    return stage;
  return std::make_unique<Unending>(plan, std::move(stage));
}

} // namespace pipec::runtime
