// Hands a field to any library that speaks DLPack.

#ifndef PIPEC_PYTHON_DLPACK_H
#define PIPEC_PYTHON_DLPACK_H

#include "Interpreter.h"
#include "pipec/Runtime/Batch.h"

namespace pipec::python {

/// The class `pipec.Tensor`.
struct Field {
  Batch batch;
  size_t index;
  bool isReadOnly;

  Tensor tensor() const { return batch[index]; }
};

/// A capsule of DLPack before 1.0, which cannot say that it is read-only.
nb::object toCapsule(const Field &field, bool copies);

void bindTensor(nb::module_ &module);

} // namespace pipec::python

#endif // PIPEC_PYTHON_DLPACK_H
