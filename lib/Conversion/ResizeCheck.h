// The check that comes before each resize, wherever it runs.

#ifndef PIPEC_LIB_CONVERSION_RESIZECHECK_H
#define PIPEC_LIB_CONVERSION_RESIZECHECK_H

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace pipec {

inline void requirePixels(kernel::KernelBuilder &b, ResizeOp resize) {
  llvm::SmallVector<mlir::Value> extents;
  for (int64_t axis : {0, 1, 2})
    extents.push_back(b.createOrFold<mlir::tensor::DimOp>(resize.getImage(), axis));
  extents.append({resize.getHeight(), resize.getWidth()});
  mlir::Value least = extents.front();
  for (mlir::Value extent : llvm::drop_begin(extents))
    least = b.createOrFold<mlir::arith::MinSIOp>(least, extent);
  b.require(b.compare(mlir::arith::CmpIPredicate::sgt, least, b.index(0)),
            "cannot resize an image of shape [{}, {}, {}] to [{}, {}]: no extent may be below 1",
            extents);
}

} // namespace pipec

#endif // PIPEC_LIB_CONVERSION_RESIZECHECK_H
