// Finds the function of one row that a map over batches applies to each of them.

#ifndef PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_ROWFUNCTION_H
#define PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_ROWFUNCTION_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// Builds, just before `batchMap`, a map of `rows` that gives each row of its results. If there is
/// none it builds nothing, returns null and sets `obstacle` to where rows meet or are counted.
MapOp buildRowFunction(MapOp batchMap, mlir::Value rows, mlir::LocationAttr &obstacle);

} // namespace pipec

#endif // PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_ROWFUNCTION_H
