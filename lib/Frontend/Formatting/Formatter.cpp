// Runs the formatter's steps, and reads the result back before it is trusted.

#include "pipec/Frontend/Formatter.h"

#include "Formatting/Pieces.h"

using llvm::StringRef;
using namespace pipec::frontend;
using namespace pipec::frontend::formatting;

static std::vector<StringRef> getComments(const Pieces &pieces) {
  std::vector<StringRef> comments;
  for (const Piece &piece : pieces) {
    for (const Comment &comment : piece.above)
      comments.push_back(comment.text);
    if (!piece.remark.empty())
      comments.push_back(piece.remark);
  }
  return comments;
}

/// Checks that `text` has the same tokens in the same roles, and the same comments.
static void checkReadsAs(StringRef file, StringRef text, const Pieces &meant) {
  constexpr StringRef kRefusal = "cannot format this file: once formatted, ";
  Pieces read;
  try {
    read = readPieces(file, text);
  } catch (Faults &faults) {
    fail({file, 1, 1}, kRefusal, faults.begin()->message);
  }
  auto areSame = [](const Piece &a, const Piece &b) {
    return static_cast<const Mark &>(a) == b && a.token.text == b.token.text &&
           a.separator == b.separator;
  };
  if (!std::ranges::equal(read, meant, areSame) || getComments(read) != getComments(meant))
    fail({file, 1, 1}, kRefusal, "it would read differently, which is a fault of pipec");
}

static std::string formatText(StringRef file, StringRef text) {
  Pieces pieces = readPieces(file, text);
  joinLines(pieces);
  do {
    completeBreaks(pieces);
    layOut(pieces);
  } while (wrapLines(pieces));

  // Deep indentation can make a small file huge.
  size_t indentation = 0;
  for (const Piece &piece : pieces)
    indentation += piece.startsLine ? (1 + piece.above.size()) * piece.column : 0;
  if (indentation > kMaxFileBytes)
    fail({file, 1, 1}, "cannot format this file: its indentation would take more than ",
         kMaxFileBytes, " bytes");

  size_t firstLineEnd = text.find('\n');
  bool hasCrlf = firstLineEnd != StringRef::npos && text.take_front(firstLineEnd).ends_with("\r");
  std::string formatted = phrase(text.starts_with(kByteOrderMark) ? kByteOrderMark : "",
                                 render(pieces, hasCrlf ? "\r\n" : "\n"));
  checkReadsAs(file, formatted, pieces);
  return formatted;
}

std::optional<std::string> pipec::formatProgram(StringRef file, StringRef text,
                                                mlir::MLIRContext &context) {
  try {
    return formatText(file, text);
  } catch (const Faults &faults) {
    faults.report(context);
    return std::nullopt;
  }
}
