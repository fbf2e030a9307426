// Integer arithmetic that leaves the lanes at constant distances, for certain or as a guess.

#ifndef PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_AFFINELANES_H
#define PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_AFFINELANES_H

#include "Lanes.h"

namespace pipec::kernel {

/// No step is larger, so that no offset or product of one with a stride can overflow.
constexpr int64_t kMaxStep = 1 << 16;

/// The result of `op` on `operands`, if that is affine.
std::optional<Lanes> keepAffine(LaneBuilder &b, mlir::Operation *op,
                                llvm::ArrayRef<Lanes> operands);

/// Compares affine indices in a vector of bytes, or returns null.
mlir::Value compareInBytes(LaneBuilder &b, mlir::arith::CmpIPredicate predicate, const Lanes &lhs,
                           const Lanes &rhs, Axes axes);

} // namespace pipec::kernel

#endif // PIPEC_LIB_DIALECT_KERNEL_TRANSFORMS_AFFINELANES_H
