// Makes pieces of the tokens, and of the comments between them.

#include "Formatting/Pieces.h"

namespace pipec::frontend::formatting {

using llvm::StringRef;

/// Reads the space before a token, or part of it, into `next`. A remark goes to the piece before.
static void readSpace(StringRef space, Pieces &pieces, Piece &next) {
  int newlines = 0;
  while (!space.empty()) {
    if (space.front() != '#') {
      newlines += space.front() == '\n' ? 1 : 0;
      next.startsLine |= newlines > 0;
      space = space.drop_front();
      continue;
    }
    StringRef comment = space.substr(0, space.find('\n'));
    space = space.drop_front(comment.size());
    if (next.startsLine || pieces.empty())
      next.above.push_back({comment.rtrim(), newlines > 1});
    else
      pieces.back().remark = comment.rtrim();
    newlines = 0;
  }
  next.followsBlank = newlines > 1;
}

static void matchBrackets(Pieces &pieces) {
  std::vector<size_t> open;
  for (size_t index = 0; index < pieces.size(); ++index) {
    Piece &piece = pieces[index];
    piece.isCloser = piece.token.isCloser();
    if (piece.isCloser) {
      piece.partner = open.back();
      pieces[open.back()].partner = index;
      open.pop_back();
    } else if (index > 0 && pieces[index - 1].separator == ',') {
      pieces[open.back()].holdsSeveral = true;
    }
    piece.depth = static_cast<int>(open.size());
    if (!open.empty())
      piece.parent = open.back();
    if (piece.isOpener())
      open.push_back(index);
  }
}

Pieces readPieces(StringRef file, StringRef text) {
  ast::Arena arena;
  Parser parser(file, text, arena);
  Faults faults;
  faults.attempt([&] { parser.parseFile(faults); });
  faults.raise();

  Pieces pieces;
  std::vector<size_t> pieceOfToken;
  Piece next;
  const char *read = text.begin();
  for (auto [token, mark] : llvm::zip(parser.getTokens(), parser.getMarks())) {
    readSpace(StringRef(read, token.text.begin() - read), pieces, next);
    read = token.text.end();
    pieceOfToken.push_back(pieces.size());
    if (token.is(",") || token.is(";")) {
      if (!pieces.empty() && !pieces.back().isOpener())
        pieces.back().separator = token.text.front();
      continue;
    }
    static_cast<Mark &>(next) = mark;
    next.anchor = pieceOfToken[mark.anchor];
    next.token = token;
    pieces.push_back(std::exchange(next, {}));
  }
  matchBrackets(pieces);
  return pieces;
}

} // namespace pipec::frontend::formatting
