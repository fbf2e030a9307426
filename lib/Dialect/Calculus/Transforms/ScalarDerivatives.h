// The derivatives of the ops on floats.

#ifndef PIPEC_DIALECT_CALCULUS_TRANSFORMS_SCALARDERIVATIVES_H
#define PIPEC_DIALECT_CALCULUS_TRANSFORMS_SCALARDERIVATIVES_H

#include "LinearBuilder.h"

namespace pipec::calculus {

/// What the adjoint of a scalar op's result adds to that of its operand: null if nothing, as for a
/// step function. Fails for an op that has no rule.
llvm::FailureOr<mlir::Value> buildScalarAdjoint(LinearBuilder &b, mlir::OpOperand &operand,
                                                mlir::Value adjoint);

} // namespace pipec::calculus

#endif // PIPEC_DIALECT_CALCULUS_TRANSFORMS_SCALARDERIVATIVES_H
