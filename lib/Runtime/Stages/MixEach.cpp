// The operator `mix` over the datasets of all its input's elements.

#include "Stages/Elements.h"
#include "Stages/MixChoice.h"
#include "Stages/NestedStage.h"

namespace pipec::runtime {
namespace {

class MixEach final : public NestedStage {
public:
  MixEach(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand)
      : NestedStage(builder, plan, std::move(input), demand) {}

private:
  /// A hint is how many rows each input has given.
  void restart(std::span<const int64_t> hint) override {
    reset(0);
    inputs.clear();
    chosen = nullptr;
    context.pool->expectOpenDatasets(parents.stage().traits().length.value_or(1));
    while (parents.load()) {
      inputs.push_back(open(inputs.size() < hint.size() ? hint[inputs.size()] : 0));
      hold(*inputs.back());
      context.pool->expectOpenDatasets(heldCount);
      skips += hint.empty() ? inputs.back()->element.skips : 0;
    }
    if (const Failure &breakage = parents.chunk()->breakage)
      throw Error(*breakage);
    choice.emplace(scope, plan, inputs.size());
    choice->seek(pass(), position());
  }

  bool canRestart(std::span<const int64_t> hint) const override {
    return !hint.empty() && areCounts(hint, hint.size());
  }

  void describePlace(std::vector<int64_t> &hint) const override {
    for (const NestedInstance *input : inputs)
      hint.push_back(input->progress.position);
  }

  void fill() override {
    for (; room() > 0; chosen = nullptr) {
      if (!chosen)
        chosen = inputs[choice->next()];
      if (mayStop(chosen))
        return;
      if (give(*chosen, 1) == 0)
        return finish(*chosen->progress.chunk);
    }
  }

  std::vector<NestedInstance *> inputs;
  std::optional<MixChoice> choice;
  /// For the next row, if that has been drawn.
  NestedInstance *chosen = nullptr;
};

} // namespace

StagePtr makeMixEach(Builder &builder, const StagePlan &plan, StagePtr parents, Demand demand) {
  return std::make_unique<MixEach>(builder, plan, std::move(parents), demand);
}

} // namespace pipec::runtime
