// The unary and binary operators, on literals, scalars and tensors.

#ifndef PIPEC_FRONTEND_SEMANTICS_ARITHMETIC_H
#define PIPEC_FRONTEND_SEMANTICS_ARITHMETIC_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

Object applyUnary(Emitter &e, Operator op, const Object &operand);
/// `and` and `or` evaluate both sides here.
Object applyBinary(Emitter &e, Operator op, const Object &lhs, const Object &rhs);

/// The result on literals and on lists of literals, which is again one, or nothing.
std::optional<Object> foldLiterals(Emitter &e, Operator op, const Object &lhs, const Object &rhs);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_ARITHMETIC_H
