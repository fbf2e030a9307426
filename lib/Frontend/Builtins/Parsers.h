// The functions that parse a record by a schema.

#ifndef PIPEC_FRONTEND_BUILTINS_PARSERS_H
#define PIPEC_FRONTEND_BUILTINS_PARSERS_H

#include "Builtins/Builtin.h"

namespace pipec::frontend {

/// An argument that is a string or a tensor of strings.
Object getStrings(Emitter &e, const Call &call, StringRef parameter);

Object parseExample(Emitter &e, const Call &call);
Object parseJson(Emitter &e, const Call &call);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_PARSERS_H
