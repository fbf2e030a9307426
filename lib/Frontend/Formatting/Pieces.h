// The formatter's view of a program, and its steps. It works on tokens, with the parser's marks:
// the author's line breaks are kept where the style allows, more are added where a line is too
// long, and all other space follows from them.

#ifndef PIPEC_FRONTEND_FORMATTING_PIECES_H
#define PIPEC_FRONTEND_FORMATTING_PIECES_H

#include "Syntax/Parser.h"

namespace pipec::frontend::formatting {

constexpr int kColumnLimit = 100;
constexpr int kIndent = 2;

/// A comment on a line of its own.
struct Comment {
  llvm::StringRef text;
  bool followsBlank = false;
};

/// A token, with the ',' or ';' after it. Pieces refer to each other by their index.
struct Piece : Mark {
  Token token;
  char separator = 0;
  std::vector<Comment> above;
  llvm::StringRef remark; ///< The comment that ends its line.
  bool startsLine = false;
  bool followsBlank = false;

  int depth = 0;                ///< A bracket is not inside itself.
  std::optional<size_t> parent; ///< The opener that it is directly inside.
  size_t partner = 0;           ///< Of a bracket.
  bool isCloser = false;
  bool holdsSeveral = false; ///< Of an opener: whether a comma stands between two items.

  // What `layOut` gives it. Columns count from 0.
  int column = 0;
  int end = 0;
  int level = 0; ///< The indentation that the lines which continue it are measured from.
  int inner = 0; ///< Of an opener: the column of an item that starts a line.

  bool isOpener() const { return role >= Role::Arguments; }
  bool opensBlock() const { return role == Role::Block || role == Role::Body; }
};

/// The last piece is the end of the file, which may have comments above it.
using Pieces = std::vector<Piece>;

/// Fails with the text's syntax errors.
Pieces readPieces(llvm::StringRef file, llvm::StringRef text);

/// Removes the line breaks and blank lines that the style has no place for.
void joinLines(Pieces &pieces);
/// Adds the line breaks that others call for, and the separators that go with them.
void completeBreaks(Pieces &pieces);
/// Gives each piece its columns.
void layOut(Pieces &pieces);
/// Breaks lines that are too long, at their outermost level. Returns whether it broke any.
bool wrapLines(Pieces &pieces);

std::string render(const Pieces &pieces, llvm::StringRef newline);

} // namespace pipec::frontend::formatting

#endif // PIPEC_FRONTEND_FORMATTING_PIECES_H
