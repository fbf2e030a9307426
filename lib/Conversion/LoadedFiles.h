// The files that built-in functions load once, such as the vocabulary of `lookup`.

#ifndef PIPEC_LIB_CONVERSION_LOADEDFILES_H
#define PIPEC_LIB_CONVERSION_LOADEDFILES_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// Makes the path of each a value of the pipeline's own block, so that the runtime knows it before
/// the first element. Fails, with a diagnostic, if one depends on an element.
llvm::LogicalResult hoistLoadedPaths(PipelineOp pipeline);

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_LOADEDFILES_H
