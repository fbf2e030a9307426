// Describes a pipeline to the runtime, as docs/artifact.md says.

#ifndef PIPEC_LIB_CONVERSION_PLANNER_H
#define PIPEC_LIB_CONVERSION_PLANNER_H

#include "KernelOutliner.h"

#include "llvm/Support/JSON.h"

namespace pipec {

/// Also outlines the kernels that the plan names.
llvm::json::Object planPipeline(PipelineOp pipeline, KernelOutliner &outliner);

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_PLANNER_H
