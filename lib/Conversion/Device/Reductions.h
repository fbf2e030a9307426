// Shares a reduction whose order does not matter among many threads.

#ifndef PIPEC_LIB_CONVERSION_DEVICE_REDUCTIONS_H
#define PIPEC_LIB_CONVERSION_DEVICE_REDUCTIONS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace pipec::device {

/// If `loop` is such a reduction, and long, replaces it with parallel loops and a short last one.
void splitReduction(mlir::scf::ForOp loop);

/// The same for those inside a grid that has too few passes to fill a GPU.
void splitReductions(mlir::scf::ParallelOp grid);

} // namespace pipec::device

#endif // PIPEC_LIB_CONVERSION_DEVICE_REDUCTIONS_H
