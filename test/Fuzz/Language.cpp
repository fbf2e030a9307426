// The target for the language, from its text to the end of type checking, and for the formatter.

#include "Fuzz.h"
#include "pipec/Frontend/Formatter.h"
#include "pipec/Frontend/Frontend.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

namespace pipec::fuzz {
namespace {

/// A context is dear to make, but keeps every type and constant.
mlir::MLIRContext &recentContext() {
  constexpr int kUses = 256;
  static std::optional<mlir::MLIRContext> context;
  static int uses = 0;
  if (uses++ % kUses == 0)
    context.emplace(mlir::MLIRContext::Threading::DISABLED);
  return *context;
}

/// Any other import would have the fuzzer read the machine's files.
bool importsOnlyTheLibrary(llvm::StringRef text) {
  static const llvm::Regex library(R"(^import "std/[a-z_]+\.pipe")");
  for (size_t at = 0; (at = text.find("import", at)) != llvm::StringRef::npos; ++at)
    if (!library.match(text.substr(at, 64)))
      return false;
  return true;
}

bool fuzzLanguage(std::string_view input) {
  if (!importsOnlyTheLibrary(input))
    return false;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(input, "input.pipe"), {});
  mlir::MLIRContext &context = recentContext();
  bool hasError = false;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &diagnostic) {
    static const llvm::Regex ofVerifier(R"(^'[a-z]+\.[a-z_.]+' op )");
    std::string message = diagnostic.str();
    require(!ofVerifier.match(message), "a fault is told in the language's terms: " + message);
    hasError |= diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error;
  });
  bool isValid = static_cast<bool>(importProgram(sources, context));
  require(isValid != hasError, "a program is refused if and only if there is an error");

  std::optional<std::string> formatted = formatProgram("input.pipe", input, context);
  require(formatted || !isValid, "a valid program can be formatted");
  require(!formatted || formatProgram("input.pipe", *formatted, context) == formatted,
          "formatting again changes nothing");
  return isValid;
}

const Registration kTarget("language", fuzzLanguage);

} // namespace
} // namespace pipec::fuzz

/// MLIR is not instrumented, so it does not lift the poison that the inline functions of its
/// allocators lay. The fuzzer for the language has no pool of pipec's that would need any.
#ifdef PIPEC_INSTRUMENTS_FRONTEND
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's own hook.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }
#endif
