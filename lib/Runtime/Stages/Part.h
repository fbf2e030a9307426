// Divides the outputs of one pipeline among several loaders.

#ifndef PIPEC_RUNTIME_STAGES_PART_H
#define PIPEC_RUNTIME_STAGES_PART_H

#include "Core/Context.h"
#include "Core/Stage.h"

namespace pipec::runtime {

/// Every `count`th output, from `index` on.
struct Part {
  int64_t index = 0;
  int64_t count = 1;

  /// Where its `row`th output lies in the whole.
  int64_t position(int64_t row) const { return index + row * count; }
  /// How many of its outputs lie before a position of the whole.
  int64_t countBefore(int64_t position) const {
    return ceilDivide(std::max<int64_t>(position - index, 0), count);
  }
};

/// Throws Error, with the reason, unless the stage can skip the outputs of other parts.
void requireDivisible(const Context &context, const StagePlan &plan, const Stage &stage);

/// Leaves of `whole` the part that the options ask for. Throws Error.
StagePtr keepOwnPart(Context &context, const StagePlan &plan, StagePtr whole);

/// The length before that.
std::optional<int64_t> &wholeLength(Context &context);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_PART_H
