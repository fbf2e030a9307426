// What the text alone says about names, with no types: which are unknown, and which are unused.

#ifndef PIPEC_FRONTEND_SEMANTICS_NAMES_H
#define PIPEC_FRONTEND_SEMANTICS_NAMES_H

#include "Syntax/Program.h"

namespace pipec::frontend {

/// The message for a name that means nothing in `file`. `locals` are the names in scope there,
/// from the innermost.
std::string describeUnknownName(const Program &program, llvm::StringRef name, llvm::StringRef file,
                                std::vector<llvm::StringRef> locals);

/// In a program with `faults`, adds the unknown names that evaluation has not reached. In any
/// other, warns of those, and of parameters and values that are not used.
void checkNames(const Program &program, Faults &faults, mlir::MLIRContext &context);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_NAMES_H
