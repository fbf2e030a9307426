// Puts what happens inside the standard library down to the user's call, as with a built-in.
// Errors and remarks then name a line that the user wrote, and no artifact holds the library's
// path.

#ifndef PIPEC_FRONTEND_SEMANTICS_ATTRIBUTION_H
#define PIPEC_FRONTEND_SEMANTICS_ATTRIBUTION_H

#include "Semantics/Emitter.h"
#include "Syntax/Program.h"

#include "mlir/IR/BuiltinOps.h"

namespace pipec::frontend {

/// Runs `call`, which calls `callee` from the emitter's position. If that enters the library, its
/// fault and the ops that it builds in place move to this position.
Object attributeToCaller(Emitter &e, const Program &program, const ast::Item &callee,
                         function_ref<Object()> call);

/// Leaves the ops of the library's functions without a place, so that inlining gives each its
/// call's.
void eraseLibraryPlaces(const Program &program, mlir::ModuleOp module);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_ATTRIBUTION_H
