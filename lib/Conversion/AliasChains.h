// Keeps the analysis of One-Shot Bufferize linear in the length of a body.

#ifndef PIPEC_CONVERSION_ALIASCHAINS_H
#define PIPEC_CONVERSION_ALIASCHAINS_H

namespace mlir {
class Operation;
} // namespace mlir

namespace pipec {

/// After `x = if c { f(x) } else { x }`, the new `x` may be in the memory of any before it, and the
/// analysis compares each read of such a family with each write. So a tensor is copied once it has
/// passed through many branches or loops in a row.
void cutAliasChains(mlir::Operation *function);

} // namespace pipec

#endif // PIPEC_CONVERSION_ALIASCHAINS_H
