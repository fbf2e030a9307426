// Arithmetic on floats for which the CPU has no instruction.

#ifndef PIPEC_TARGET_SOFTFLOAT_H
#define PIPEC_TARGET_SOFTFLOAT_H

#include "pipec/Target/Artifact.h"

#include "llvm/IR/Module.h"

namespace pipec {

/// Gives the module its own code for what LLVM would call libm or libgcc for, since an artifact is
/// linked against nothing. Each result is exactly rounded, so it has the instruction's bits.
/// Run it after the optimiser, which folds the operations more easily than their expansions.
void addSoftFloat(llvm::Module &module, const Cpu &cpu);

} // namespace pipec

#endif // PIPEC_TARGET_SOFTFLOAT_H
