// Turns a batch into dicts and tuples of arrays.

#ifndef PIPEC_PYTHON_OUTPUTS_H
#define PIPEC_PYTHON_OUTPUTS_H

#include "Interpreter.h"
#include "pipec/Runtime/Batch.h"

namespace pipec::python {

/// What is made of a field. An array is NumPy's, and so on the host.
enum class Form { Array, ReadOnlyArray, Capsule, Tensor, ReadOnlyTensor, Strings };

/// A Structure with all that can be looked up before the first batch.
class OutputBuilder {
public:
  /// `recipes` has, for each field, its Form and None or a function that finishes it.
  OutputBuilder(const Structure &structure, const nb::list &recipes);

  /// Whether a batch on a GPU must first be copied to the host.
  bool needsHost() const { return makesArrays; }
  nb::object build(const Batch &batch) const;

private:
  /// Fields of at most `mostCopied` bytes get memory of their own.
  nb::object build(const Batch &batch, size_t mostCopied) const;
  nb::object buildField(const Batch &batch, size_t mostCopied) const;

  Structure::Kind kind;
  bool makesArrays = false;
  size_t field;
  Form form = Form::Strings;
  nb::object finish;
  std::vector<OutputBuilder> members;
  std::vector<nb::str> names;
};

} // namespace pipec::python

#endif // PIPEC_PYTHON_OUTPUTS_H
