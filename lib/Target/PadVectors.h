// Keeps vectors of any length in vector registers.

#ifndef PIPEC_LIB_TARGET_PADVECTORS_H
#define PIPEC_LIB_TARGET_PADVECTORS_H

#include "llvm/IR/Function.h"

namespace pipec {

/// LLVM passes a vector from one block to another as scalars unless its length is a power of two,
/// and that of 16 pixels is 48. So such values cross in padded form. No optimisation may follow.
void padVectorsBetweenBlocks(llvm::Function &function);

} // namespace pipec

#endif // PIPEC_LIB_TARGET_PADVECTORS_H
