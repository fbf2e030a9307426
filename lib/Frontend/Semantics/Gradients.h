// What the function of a `grad` shows to the pass that differentiates it.

#ifndef PIPEC_FRONTEND_SEMANTICS_GRADIENTS_H
#define PIPEC_FRONTEND_SEMANTICS_GRADIENTS_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

/// The result of a built-in function. If that has no gradient, one that reaches it is an error.
Object guardFromGradient(Emitter &e, StringRef function, const Object &result);

/// Whether an op on these values must stay whole until it has been differentiated.
bool awaitsGradient(Emitter &e, mlir::ValueRange operands);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_GRADIENTS_H
