// Counts the elements of a stage and charges its pulls to it, with no help from the stage.

#ifndef PIPEC_RUNTIME_CORE_METERING_METERED_H
#define PIPEC_RUNTIME_CORE_METERING_METERED_H

#include "Core/Context.h"
#include "Core/Stage.h"

namespace pipec::runtime {

// Each gives its argument back unless the loader is profiled.

StagePtr metered(Context &context, const StagePlan &plan, StagePtr stage);
/// A map's elements are counted here, since a cache may apply it with no stage.
std::unique_ptr<Transform> metered(Context &context, const StagePlan &plan,
                                   std::unique_ptr<Transform> transform);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_METERED_H
