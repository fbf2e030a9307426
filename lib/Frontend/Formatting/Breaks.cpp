// Decides where lines start, apart from their length.

#include "Formatting/Pieces.h"

#include "llvm/ADT/DenseSet.h"

namespace pipec::frontend::formatting {

/// `=`, `+=` and the like, and `=>`.
static bool introducesValue(const Piece &piece) {
  return piece.token.kind == Token::Kind::Symbol && piece.role == Role::Plain &&
         piece.token.text.contains('=');
}

void joinLines(Pieces &pieces) {
  for (size_t index = 1; index < pieces.size(); ++index) {
    Piece &piece = pieces[index];
    const Piece &last = pieces[index - 1];
    if (!piece.above.empty())
      continue;
    bool startsPart = piece.startsStatement || piece.role == Role::Method || last.separator == ',';
    piece.followsBlank &= startsPart;
    if (!last.remark.empty())
      continue;
    // An operator ends a line, as it must outside brackets.
    if (piece.role == Role::Infix && piece.startsLine)
      pieces[index + 1].startsLine = true;
    piece.startsLine &= !piece.isCloser && (startsPart || last.isOpener() ||
                                            last.role == Role::Infix || introducesValue(last));
  }
  pieces.front().startsLine = pieces.back().startsLine = true;
}

/// A block that spans lines has a line for each statement, and so have the other branches of its
/// `if`. A chain of methods has a line for each call, or for none.
static void spreadBlocksAndChains(Pieces &pieces) {
  llvm::DenseSet<size_t> spreadOwners, spreadChains;
  size_t lastBreak = 0;
  for (size_t index = 0; index < pieces.size(); ++index) {
    Piece &piece = pieces[index];
    lastBreak = piece.startsLine ? index : lastBreak;
    if (piece.role == Role::Method && piece.startsLine)
      spreadChains.insert(piece.anchor);
    if (!piece.isCloser || !pieces[piece.partner].opensBlock() || lastBreak <= piece.partner)
      continue;
    piece.startsLine = true;
    if (pieces[piece.partner].role == Role::Body)
      spreadOwners.insert(pieces[piece.partner].anchor);
  }
  for (size_t index = 0; index < pieces.size(); ++index) {
    Piece &piece = pieces[index];
    if (piece.startsStatement)
      piece.startsLine |= !piece.parent || pieces[pieces[*piece.parent].partner].startsLine;
    if (piece.role == Role::Method && spreadChains.contains(piece.anchor))
      piece.startsLine = true;
    if (piece.role == Role::Body && piece.partner > index + 1 &&
        spreadOwners.contains(piece.anchor))
      pieces[piece.partner].startsLine = true;
  }
}

/// A list has its brackets on lines of their own and a comma at its end, or neither.
static void completeList(Pieces &pieces, size_t open) {
  const Piece &opener = pieces[open];
  Piece &first = pieces[open + 1], &closer = pieces[opener.partner];
  first.startsLine = closer.startsLine = first.startsLine || closer.startsLine;
  // After a single item in parentheses, a comma makes a tuple.
  bool isFree = opener.holdsSeveral || opener.role != Role::Group;
  if (isFree && !first.isCloser)
    pieces[opener.partner - 1].separator = closer.startsLine ? ',' : 0;
}

/// A function or a pipeline whose body has lines of its own stands between blank lines.
static void setItemsApart(Pieces &pieces) {
  auto putBlankAbove = [](Piece &piece) {
    (piece.above.empty() ? piece.followsBlank : piece.above.front().followsBlank) = true;
  };
  for (const Piece &piece : pieces) {
    if (piece.role != Role::Body || piece.parent || !pieces[piece.anchor].startsStatement ||
        !pieces[piece.partner].startsLine)
      continue;
    putBlankAbove(pieces[piece.anchor]);
    putBlankAbove(pieces[piece.partner + 1]);
  }
}

void completeBreaks(Pieces &pieces) {
  spreadBlocksAndChains(pieces);
  for (size_t index = 0; index + 1 < pieces.size(); ++index) {
    Piece &piece = pieces[index];
    if (piece.isOpener() && !piece.opensBlock())
      completeList(pieces, index);
    // With no ';' before it, the number `.5` would be a member.
    const Piece &next = pieces[index + 1];
    bool needsSemicolon =
        next.startsStatement && (!next.startsLine || next.token.text.starts_with("."));
    if (piece.separator == ';' && !needsSemicolon)
      piece.separator = 0;
  }
  setItemsApart(pieces);
}

} // namespace pipec::frontend::formatting
