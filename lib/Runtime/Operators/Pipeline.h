// Opens a whole pipeline.

#ifndef PIPEC_RUNTIME_OPERATORS_PIPELINE_H
#define PIPEC_RUNTIME_OPERATORS_PIPELINE_H

#include "Stages/Builder.h"

namespace pipec::runtime {

/// Runs the setup and opens the stages of the scope's pipeline, and returns the one to deliver
/// from. All its fields have been read.
StagePtr openPipeline(Scope &scope, Demand demand = {});

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_OPERATORS_PIPELINE_H
