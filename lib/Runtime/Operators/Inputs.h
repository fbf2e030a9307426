// Looks at a stage's inputs, and opens several side by side.

#ifndef PIPEC_RUNTIME_OPERATORS_INPUTS_H
#define PIPEC_RUNTIME_OPERATORS_INPUTS_H

#include "Stages/Builder.h"

namespace pipec::runtime {

using Names = std::initializer_list<std::string_view>;

/// The nearest stage from `plan` up that is not one of `names`.
const StagePlan &above(const Builder &builder, const StagePlan &plan, Names names);

std::vector<StagePtr> openInputs(Builder &builder, const StagePlan &plan, Demand demand);

/// Lets one of several inputs work while the others do. The jobs of all inputs overlap anyway, so a
/// thread is needed only by one that works or waits while it is pulled, or that would fill the
/// scheduler with calls for one row. It reads no more than `rows`.
StagePtr runBeside(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand,
                   int64_t rows = INT64_MAX);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_OPERATORS_INPUTS_H
