// Prints "file:line:column: error: message", the source line and a caret.

#include "Diagnostics.h"

#include "pipec/Support/Printable.h"

#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace pipec;

static constexpr size_t kContextBytes = 160; ///< Of source, on each side of a place.
static constexpr size_t kLongestMessage = 2000;
static constexpr unsigned kMostWarnings = 100;
static constexpr int kMostCallers = 10;

static bool continuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

/// At most `bytes` of the start, without cutting a character.
static std::string shorten(StringRef text, size_t bytes) {
  if (text.size() <= bytes)
    return printable(text);
  for (size_t least = bytes - 3; bytes > least && continuesCharacter(text[bytes]);)
    --bytes;
  return printable(text.take_front(bytes)) + "...";
}

Excerpt::Excerpt(const llvm::SourceMgr &sources, FileLineColLoc place) {
  for (unsigned id = 1; id <= sources.getNumBuffers() && !isFound; ++id) {
    const llvm::MemoryBuffer *buffer = sources.getMemoryBuffer(id);
    if (buffer->getBufferIdentifier() != place.getFilename())
      continue;
    const char *start = sources.getBufferInfo(id).getPointerForLineNumber(place.getLine());
    if (!start)
      continue;
    StringRef rest(start, buffer->getBufferEnd() - start);
    StringRef head = rest.take_front(std::max(place.getColumn(), 1U) - 1);
    StringRef tail = rest.substr(head.size(), kContextBytes + 1).split('\n').first.rtrim('\r');
    if (head.size() > kContextBytes) {
      before = "...";
      head = head.take_back(kContextBytes).drop_while(continuesCharacter);
    }
    before += printable(head);
    after = shorten(tail, kContextBytes);
    isFound = true;
  }
}

/// Blanks that are as wide as the text.
static std::string blankOut(StringRef text) {
  std::string blanks;
  for (char byte : text)
    if (!continuesCharacter(byte))
      blanks += byte == '\t' ? '\t' : ' ';
  return blanks;
}

DiagnosticPrinter::DiagnosticPrinter(const llvm::SourceMgr &sources, MLIRContext &context)
    : ScopedDiagnosticHandler(&context), sources(sources) {
  setHandler([this](Diagnostic &diagnostic) { print(diagnostic); });
}

void DiagnosticPrinter::print(Diagnostic &diagnostic) {
  Location location = diagnostic.getLocation();
  if (diagnostic.getSeverity() == DiagnosticSeverity::Warning) {
    // Each pipeline has its own copy of the functions that it calls.
    std::string key = diagnostic.str();
    if (auto place = location->findInstanceOf<FileLineColLoc>())
      llvm::raw_string_ostream(key) << Location(place);
    if (warnings.size() > kMostWarnings || !warnings.insert(key).second)
      return;
    if (warnings.size() > kMostWarnings)
      return print(location, DiagnosticSeverity::Note,
                   "no more than " + std::to_string(kMostWarnings) + " warnings are shown", false);
  }
  print(location, diagnostic.getSeverity(), diagnostic.str(), true);
  auto call = location->findInstanceOf<CallSiteLoc>();
  for (int callers = 0; call && callers < kMostCallers; ++callers) {
    print(call.getCaller(), DiagnosticSeverity::Note, "called from", true);
    call = call.getCaller()->findInstanceOf<CallSiteLoc>();
  }
  for (Diagnostic &note : diagnostic.getNotes()) {
    print(note.getLocation(), note.getSeverity(), note.str(), note.getLocation() != location);
    location = note.getLocation();
  }
}

void DiagnosticPrinter::print(Location location, DiagnosticSeverity severity, StringRef message,
                              bool showsSource) const {
  raw_ostream &out = llvm::errs();
  auto place = location->findInstanceOf<FileLineColLoc>();
  llvm::WithColor(out, raw_ostream::SAVEDCOLOR, /*Bold=*/true)
      << (place ? printable(place.getFilename().getValue()) + ":" +
                      std::to_string(place.getLine()) + ":" + std::to_string(place.getColumn())
                : "pipec")
      << ": ";
  if (severity == DiagnosticSeverity::Error)
    llvm::WithColor::error(out);
  else if (severity == DiagnosticSeverity::Warning)
    llvm::WithColor::warning(out);
  else
    llvm::WithColor::note(out);
  llvm::WithColor(out, raw_ostream::SAVEDCOLOR, /*Bold=*/true) << shorten(message, kLongestMessage);
  out << '\n';
  if (!place || !showsSource)
    return;
  if (Excerpt excerpt(sources, place); excerpt.isFound) {
    out << excerpt.before + excerpt.after + '\n' + blankOut(excerpt.before);
    llvm::WithColor(out, raw_ostream::GREEN, /*Bold=*/true) << '^';
    out << '\n';
  }
}
