// The passes that make a kernel's loops fast.

#ifndef PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_H
#define PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace pipec::kernel {

/// On an allocation: that nothing reads its buffer once the op has run again.
constexpr llvm::StringLiteral kRecycledAttribute = "kernel.recycled";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pipec/Dialect/Kernel/Transforms/Passes.h.inc"

} // namespace pipec::kernel

#endif // PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_H
