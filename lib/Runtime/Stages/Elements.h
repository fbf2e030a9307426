// The stages that look at each element, or open a dataset for it. Each function throws Error.

#ifndef PIPEC_RUNTIME_STAGES_ELEMENTS_H
#define PIPEC_RUNTIME_STAGES_ELEMENTS_H

#include "Stages/Builder.h"

namespace pipec::runtime {

/// The last field of `input` is the predicate's result, and is not passed on.
StagePtr makeFilter(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand);
StagePtr makeTakeWhile(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand);
/// The fields of `input` have been read.
StagePtr makeIgnoreErrors(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand);

StagePtr makeEnumerate(Scope &scope, const StagePlan &plan, StagePtr input);
StagePtr makeScan(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand);

/// The fields of `parents` are the results of the nested setup. Also makes a `flat_map`.
StagePtr makeInterleave(Builder &builder, const StagePlan &plan, StagePtr parents, Demand demand);
StagePtr makeMixEach(Builder &builder, const StagePlan &plan, StagePtr parents, Demand demand);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_ELEMENTS_H
