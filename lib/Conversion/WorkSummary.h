// Tells the profiler where a stage's work was written, and which of it a cache would save.

#ifndef PIPEC_LIB_CONVERSION_WORKSUMMARY_H
#define PIPEC_LIB_CONVERSION_WORKSUMMARY_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "llvm/Support/JSON.h"

namespace pipec {

/// The key "work" of docs/artifact.md. The calls of externs and built-ins have their site numbers.
llvm::json::Object summarizeWork(StageOpInterface stage);

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_WORKSUMMARY_H
