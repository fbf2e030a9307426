// Lists the stages of a pipeline for its author.

#ifndef PIPEC_LIB_DRIVER_EXPLAIN_STAGES_H
#define PIPEC_LIB_DRIVER_EXPLAIN_STAGES_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"
#include "pipec/Driver/Explanation.h"

namespace pipec {

/// Fills in `written`. The pipeline is inlined and normalised, and no more.
void explainAsWritten(PipelineOp pipeline, const ParameterTexts &given, Explanation &explanation);

/// Fills in `run`, and the sentences on resuming. The pipeline is ready to be lowered.
void explainAsRun(PipelineOp pipeline, const ParameterTexts &given, Explanation &explanation);

/// Warns of each given parameter that no pipeline has, and of an integer that is none.
void warnOfParameters(mlir::ModuleOp module, const ParameterTexts &given);

} // namespace pipec

#endif // PIPEC_LIB_DRIVER_EXPLAIN_STAGES_H
