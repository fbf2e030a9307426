// Whether the rows of a chunk can be the lanes of vectors.

#ifndef PIPEC_DIALECT_PIPE_UTILS_ROWLANES_H
#define PIPEC_DIALECT_PIPE_UTILS_ROWLANES_H

#include "mlir/IR/Block.h"

namespace pipec {

/// Why `body` must compute `results` for one row after another. Empty if it is arithmetic on
/// numbers, which may branch, loop, check, draw and look into tables that all rows share.
std::string findObstacleToLanes(mlir::Block &body, mlir::ValueRange results);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_UTILS_ROWLANES_H
