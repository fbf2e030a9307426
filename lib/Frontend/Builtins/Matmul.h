// The built-in `matmul`.

#ifndef PIPEC_FRONTEND_BUILTINS_MATMUL_H
#define PIPEC_FRONTEND_BUILTINS_MATMUL_H

#include "Builtins/Builtin.h"

namespace pipec::frontend {

Object matmul(Emitter &e, const Call &call);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_MATMUL_H
