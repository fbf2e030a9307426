// LLVM's optimiser, as the host's code and the GPU's both use it.

#ifndef PIPEC_LIB_TARGET_OPTIMIZER_H
#define PIPEC_LIB_TARGET_OPTIMIZER_H

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace pipec {

void runOptimizer(llvm::Module &module, llvm::TargetMachine &machine, bool optimize);

} // namespace pipec

#endif // PIPEC_LIB_TARGET_OPTIMIZER_H
