// Positions are i64, so even an endless stream has a last one, which a large step can reach.

#ifndef PIPEC_RUNTIME_STAGES_LAST_POSITION_H
#define PIPEC_RUNTIME_STAGES_LAST_POSITION_H

#include "Core/Plan.h"
#include "Core/Stage.h"

namespace pipec::runtime {

Error pastLastPosition(const StagePlan &plan);

/// For a stage that steps through an input with these traits. Where that cannot end, the stage's
/// end becomes an error.
StagePtr guardLastPosition(const StagePlan &plan, Traits input, StagePtr stage);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_LAST_POSITION_H
