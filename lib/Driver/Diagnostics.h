// Prints the compiler's errors and warnings.

#ifndef PIPEC_DRIVER_DIAGNOSTICS_H
#define PIPEC_DRIVER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"

namespace pipec {

/// A line of a program, or the part of a long one around a place, made safe to show.
struct Excerpt {
  Excerpt(const llvm::SourceMgr &sources, mlir::FileLineColLoc place);

  std::string before, after; ///< The place is at the start of `after`.
  bool isFound = false;
};

/// Unlike MLIR's own handler, it bounds what it prints and lets no control character through.
class DiagnosticPrinter : public mlir::ScopedDiagnosticHandler {
public:
  DiagnosticPrinter(const llvm::SourceMgr &sources, mlir::MLIRContext &context);

private:
  void print(mlir::Diagnostic &diagnostic);
  void print(mlir::Location location, mlir::DiagnosticSeverity severity, llvm::StringRef message,
             bool showsSource) const;

  const llvm::SourceMgr &sources;
  llvm::StringSet<> warnings; ///< The place and the text of each that has been shown.
};

} // namespace pipec

#endif // PIPEC_DRIVER_DIAGNOSTICS_H
