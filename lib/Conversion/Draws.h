// The arithmetic of random keys and draws. Seeded output rests on every constant in it.

#ifndef PIPEC_LIB_CONVERSION_DRAWS_H
#define PIPEC_LIB_CONVERSION_DRAWS_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"

namespace pipec {

/// Keys, counts and counters are all i64.
mlir::Value buildSiteKey(kernel::KernelBuilder &b, mlir::Value key, uint64_t offset);
mlir::Value buildIterationKey(kernel::KernelBuilder &b, mlir::Value key, mlir::Value count);

/// Philox4x32-10, as its low and its high 64 bits.
llvm::SmallVector<mlir::Value> buildDraw(kernel::KernelBuilder &b, mlir::Value key,
                                         mlir::Value counter);

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_DRAWS_H
