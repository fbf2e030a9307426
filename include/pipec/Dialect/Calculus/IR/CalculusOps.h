// The `calculus` dialect: matrix products, gradients, and what a gradient must see whole.

#ifndef PIPEC_DIALECT_CALCULUS_IR_CALCULUSOPS_H
#define PIPEC_DIALECT_CALCULUS_IR_CALCULUSOPS_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "pipec/Dialect/Calculus/IR/CalculusDialect.h.inc"
#define GET_OP_CLASSES
#include "pipec/Dialect/Calculus/IR/CalculusOps.h.inc"

#endif // PIPEC_DIALECT_CALCULUS_IR_CALCULUSOPS_H
