// From the text of a program to the same program in the house style.

#ifndef PIPEC_FRONTEND_FORMATTER_H
#define PIPEC_FRONTEND_FORMATTER_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace pipec {

/// It needs neither imports nor types. Syntax errors are reported as diagnostics of `context`, and
/// there is then no result.
std::optional<std::string> formatProgram(llvm::StringRef file, llvm::StringRef text,
                                         mlir::MLIRContext &context);

} // namespace pipec

#endif // PIPEC_FRONTEND_FORMATTER_H
