// Follows a field upstream to the stage that wrote it. A stage that promises nothing shares.

#include "Core/Ownership.h"

#include "Core/OperatorTable.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

using Stages = std::vector<StagePlan>;

/// Whether it hands each value of the field on at most once, and keeps none.
bool handsOnOnce(const StagePlan &stage, size_t field) {
  // A short round is shared unless it has tensors.
  if (stage.name == "repeat")
    return stage.fields[field].type.isNumberTensor();
  if (stage.name == "distribute")
    return stage.remainder != Remainder::Pad;
  return factsOf(stage.name).has(OperatorFacts::HandsOnOnce);
}

bool isExclusiveIn(const Stages &stages, const StagePlan &stage, size_t field) {
  if (field >= stage.fields.size())
    return false;
  if (factsOf(stage.name).has(OperatorFacts::WritesAnew))
    return true;
  if (!stage.nestedStages.empty())
    return isExclusive(stage.nestedStages, field);
  if (stage.inputs.empty())
    return false;
  auto isExclusiveAbove = [&](size_t input, size_t place) {
    return isExclusiveIn(stages, stages[input], place);
  };
  if (handsOnOnce(stage, field))
    return std::ranges::all_of(stage.inputs,
                               [&](size_t input) { return isExclusiveAbove(input, field); });
  if (stage.name == "enumerate")
    return field == 0 || isExclusiveAbove(stage.inputs[0], field - 1);
  if (stage.name == "map" && field < stage.sources.size()) {
    FieldSource source = stage.sources[field];
    auto isSame = [&](FieldSource other) {
      return other.isResult == source.isResult && other.index == source.index;
    };
    return std::ranges::count_if(stage.sources, isSame) == 1 &&
           (source.isResult || isExclusiveAbove(stage.inputs[0], source.index));
  }
  if (stage.name == "zip") {
    for (size_t input : stage.inputs) {
      if (field < stages[input].fields.size())
        return isExclusiveAbove(input, field);
      field -= stages[input].fields.size();
    }
  }
  return false;
}

} // namespace

bool isExclusive(const Stages &stages, size_t field) {
  return isExclusiveIn(stages, stages.back(), field);
}

} // namespace pipec::runtime
