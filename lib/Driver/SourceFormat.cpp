// Formats one text, and prints its errors as a compilation would.

#include "pipec/Driver/SourceFormat.h"

#include "Diagnostics.h"

#include "pipec/Frontend/Formatter.h"

std::optional<std::string> pipec::formatSource(const std::string &name, const std::string &text) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, name), llvm::SMLoc());
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  DiagnosticPrinter diagnostics(sources, context);
  return formatProgram(name, text, context);
}
