// Reads and replaces the parts of records, tuples, lists and tensors.

#ifndef PIPEC_FRONTEND_SEMANTICS_ACCESS_H
#define PIPEC_FRONTEND_SEMANTICS_ACCESS_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

/// An index, which is `start` alone, or a slice.
struct Subscript {
  bool isSlice = false;
  std::optional<Object> start, stop, step;
};

/// The place of `name` in a record, or of the member that it numbers in a tuple.
size_t findMember(Emitter &e, const Object &base, StringRef name);

/// `base[subscripts]`. On a scalar type, this makes a tensor type.
Object readSubscripts(Emitter &e, const Object &base, ArrayRef<Subscript> subscripts);

/// Computes the new value of a part from a function that reads the old one.
using Update = function_ref<Object(function_ref<Object()> read)>;

Object updateMember(Emitter &e, const Object &base, size_t member, Update update);
Object updateSubscripts(Emitter &e, const Object &base, ArrayRef<Subscript> subscripts,
                        Update update);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_ACCESS_H
