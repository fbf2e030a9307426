// The stages whose elements are groups or parts of their input's. Each function throws Error.

#ifndef PIPEC_RUNTIME_STAGES_REGROUPING_H
#define PIPEC_RUNTIME_STAGES_REGROUPING_H

#include "Stages/Builder.h"

namespace pipec::runtime {

/// `padded_batch`, `ragged_batch` and `window`.
StagePtr openWindows(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openBuckets(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openUnbatch(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openPack(Builder &builder, const StagePlan &plan, Demand demand);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_REGROUPING_H
