// Defines an extern by an adapter of pipec/_externs.py.

#ifndef PIPEC_PYTHON_EXTERNS_H
#define PIPEC_PYTHON_EXTERNS_H

#include "Interpreter.h"
#include "pipec/Runtime/Externs.h"

namespace pipec::python {

/// What a callback throws when Python has raised.
struct ExternFailure : std::runtime_error {
  ExternFailure(const std::string &message, Reference ticket)
      : std::runtime_error(message), ticket(std::move(ticket)) {}

  Reference ticket;
};

/// Refers to the adapter weakly. `owner` is what `callingOwner` gives during its calls.
void define(Externs &externs, nb::handle adapter, const void *owner);

/// The owner of the extern that this thread is running, or null.
const void *callingOwner();

} // namespace pipec::python

#endif // PIPEC_PYTHON_EXTERNS_H
