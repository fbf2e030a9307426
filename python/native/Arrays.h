// Turns the runtime's tensors into Python's objects, and back.

#ifndef PIPEC_PYTHON_ARRAYS_H
#define PIPEC_PYTHON_ARRAYS_H

#include "Interpreter.h"
#include "pipec/Runtime/Batch.h"

namespace pipec::python {

void bindArrays(nb::module_ &module);

nb::tuple shapeOf(const Tensor &tensor);

/// A NumPy array over a field's numbers on the host, which keeps the batch. bf16 is given as u16.
nb::object viewAsArray(const Batch &batch, const Tensor &field, bool isReadOnly);
/// A NumPy array with memory of its own.
nb::object copyToArray(const Tensor &numbers);
/// A bytes object, or a NumPy array of them.
nb::object copyStrings(const Tensor &strings);

/// The memory of a contiguous array, which the caller keeps alive.
struct ArrayView {
  explicit ArrayView(nb::handle array);

  std::vector<int64_t> shape;
  void *data;
};

} // namespace pipec::python

#endif // PIPEC_PYTHON_ARRAYS_H
