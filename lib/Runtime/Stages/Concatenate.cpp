// The operator `concatenate`.

#include "Core/Messages.h"
#include "Stages/MergedInputs.h"
#include "Stages/Order.h"
#include "Stages/Sequence.h"

namespace pipec::runtime {
namespace {

class Concatenation final : public Parts {
public:
  Concatenation(Context &context, std::vector<StagePtr> stages)
      : inputs(context, std::move(stages)) {
    count = std::ssize(inputs);
    schema = inputs.schema();
    traits = inputs.traits();
    areMeasured = traits.isAddressable = true;
    for (size_t input = 0; input < inputs.size(); ++input) {
      const Traits &part = inputs[input].traits();
      areMeasured &= part.length.has_value();
      traits.isAddressable &= part.isAddressable && part.length;
      traits.isEndless |= part.isEndless && part.isAddressable;
      if (part.length > INT64_MAX - starts.back())
        throw dataError("concatenate makes more elements than an i64 can count");
      starts.push_back(starts.back() + part.length.value_or(0));
    }
    if (areMeasured)
      traits.length = starts.back();
  }

  ChunkPtr pull(int64_t part, const Request &request) override {
    // The next input gets ready while this one is read.
    if (request.start == 0 && !request.picks && part + 1 < count)
      inputs.prepare(part + 1, request.pass);
    return inputs.pull(part, request);
  }
  void collect(const Pass &pass, Place place, Hints &hints) const override {
    inputs[place.part].collect(pass, place.position, hints);
  }
  int64_t grain() const override { return inputs.grain(); }
  std::optional<int64_t> length(int64_t part) const override {
    return inputs[part].traits().length;
  }
  Place locate(int64_t position) const override {
    int64_t part = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
    return {part, position - starts[part]};
  }

private:
  MergedInputs inputs;
  std::vector<int64_t> starts = {0};
};

} // namespace

StagePtr makeConcatenate(Scope &scope, const StagePlan &plan, std::vector<StagePtr> inputs) {
  return makeSequence(scope, plan,
                      std::make_unique<Concatenation>(scope.context, std::move(inputs)));
}

} // namespace pipec::runtime
