// Loops over the indices of a tensor that carry a state.

#ifndef PIPEC_FRONTEND_SEMANTICS_ITERATION_H
#define PIPEC_FRONTEND_SEMANTICS_ITERATION_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

using IterationBody = function_ref<Terms(ArrayRef<Term> at, ArrayRef<Term> state)>;
using BlockEnd = function_ref<Terms(ArrayRef<Term> state)>;

/// Passes a state through `body` for all indices in row-major order, and gives the last state. The
/// innermost loop takes a multiple of `blockSize` indices at once, which LLVM can then vectorise.
/// `endBlock` follows each pass of that loop.
Terms iterate(Emitter &e, ArrayRef<Term> extents, ArrayRef<Term> state, IterationBody body,
              int64_t blockSize = 1, BlockEnd endBlock = nullptr);

/// The indices at a position in row-major order.
Terms delinearize(Term position, ArrayRef<Term> extents);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_ITERATION_H
