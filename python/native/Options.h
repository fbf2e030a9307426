// Reads what pipec.load has prepared.

#ifndef PIPEC_PYTHON_OPTIONS_H
#define PIPEC_PYTHON_OPTIONS_H

#include "Interpreter.h"
#include "pipec/Runtime/Loader.h"

namespace pipec::python {

/// An option that is absent or None keeps its default. Throws Error.
LoaderOptions readOptions(const nb::dict &params, const nb::dict &given);

} // namespace pipec::python

#endif // PIPEC_PYTHON_OPTIONS_H
