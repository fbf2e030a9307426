// The reductions that are built without a call.

#ifndef PIPEC_FRONTEND_BUILTINS_REDUCTIONS_H
#define PIPEC_FRONTEND_BUILTINS_REDUCTIONS_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

/// The loops of `sum` or `mean`.
Object buildSum(Emitter &e, const Object &x, ArrayRef<int64_t> axes, bool isMean);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_REDUCTIONS_H
