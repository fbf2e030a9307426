// The forms of a matrix product. All of them give the same bits.

#ifndef PIPEC_DIALECT_CALCULUS_TRANSFORMS_MATMUL_H
#define PIPEC_DIALECT_CALCULUS_TRANSFORMS_MATMUL_H

#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

namespace pipec::calculus {

/// One link of a chain, on scalars or vectors.
mlir::Value buildMultiplyAdd(mlir::ImplicitLocOpBuilder &b, mlir::Value lhs, mlir::Value rhs,
                             mlir::Value total);

/// Whether `expandMatmul` writes the chains out, so that they fuse and vectorise like any other
/// elementwise work.
bool hasShortChains(MatmulOp op);

/// Replaces the product with a generic whose body is one chain. It suits any target.
void expandMatmul(MatmulOp op);

/// Replaces the product with a kernel on buffers, for a CPU with registers of this width. Returns
/// the rows and the columns of its tile.
std::pair<int64_t, int64_t> tileMatmul(MatmulOp op, unsigned vectorBits);

} // namespace pipec::calculus

#endif // PIPEC_DIALECT_CALCULUS_TRANSFORMS_MATMUL_H
