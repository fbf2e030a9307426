// Chooses where to break a line that is too long. Only its outermost level is broken: the lines
// that result get their turn in the next round.

#include "Formatting/Pieces.h"

namespace pipec::frontend::formatting {
namespace {

/// Pieces that may start a line.
using Places = std::vector<size_t>;

class LongLine {
public:
  LongLine(Pieces &pieces, size_t first, size_t last) : pieces(pieces), first(first), last(last) {
    int depth = pieces[first].depth;
    for (size_t index = first; index <= last; ++index) {
      depth = std::min(depth, pieces[index].depth);
      if (pieces[index].depth == depth)
        outer.push_back(index);
    }
  }

  bool wrap() {
    return fillItems() || spreadBlock() || fillOperands(/*mustFit=*/true) ||
           spreadChain(/*mustPay=*/true) || breakList(/*mustFit=*/true) ||
           fillOperands(/*mustFit=*/false) || spreadChain(/*mustPay=*/false) ||
           breakList(/*mustFit=*/false);
  }

  /// The piece up to which a break in this line may move later lines.
  size_t getReach() const {
    return pieces[outer.back()].isOpener() ? pieces[outer.back()].partner : last;
  }

private:
  bool breakAt(llvm::ArrayRef<size_t> places) {
    for (size_t place : places)
      pieces[place].startsLine = true;
    return !places.empty();
  }

  /// Breaks at as few of the places as will do, with the new lines at `indent`.
  bool fill(const Places &places, int indent, bool mustFit) {
    Places chosen;
    bool fits = !places.empty() && pieces[places.front() - 1].end <= kColumnLimit;
    int shift = 0;
    for (auto [number, place] : llvm::enumerate(places)) {
      int end = pieces[number + 1 < places.size() ? places[number + 1] - 1 : last].end;
      if (end - shift <= kColumnLimit)
        continue;
      chosen.push_back(place);
      shift = pieces[place].column - indent;
      fits &= end - shift <= kColumnLimit;
    }
    return (fits || !mustFit) && breakAt(chosen);
  }

  /// The items of a list that follow a comma, from the piece `from` up to `to`.
  Places getLaterItems(size_t open, size_t from, size_t to) const {
    Places items;
    for (size_t index = from + 1; index <= std::min(to, pieces[open].partner); ++index)
      if (pieces[index].parent == open && pieces[index - 1].separator == ',' &&
          !pieces[index].isCloser)
        items.push_back(index);
    return items;
  }

  /// For a line that starts inside a list.
  bool fillItems() {
    for (size_t index : llvm::reverse(outer))
      if (index < last && pieces[index].separator == ',' && !pieces[index + 1].isCloser) {
        size_t open = *pieces[index].parent;
        return fill(getLaterItems(open, first, last), pieces[open].inner, /*mustFit=*/false);
      }
    return false;
  }

  bool canBreakAfter(size_t open) const {
    return pieces[open].isOpener() && open < last && pieces[open].end <= kColumnLimit &&
           !pieces[open + 1].isCloser;
  }

  bool spreadBlock() {
    for (size_t index : outer)
      if (pieces[index].opensBlock() && canBreakAfter(index))
        return breakAt({index + 1});
    return false;
  }

  bool fillOperands(bool mustFit) {
    const Piece *loosest = nullptr;
    for (size_t index : outer)
      if (const Piece &piece = pieces[index];
          piece.role == Role::Infix && index < last &&
          (!loosest || std::pair(piece.depth, piece.precedence) <
                           std::pair(loosest->depth, loosest->precedence)))
        loosest = &piece;
    if (!loosest)
      return false;
    Places operands;
    for (size_t index : outer)
      if (const Piece &piece = pieces[index]; piece.role == Role::Infix && index < last &&
                                              piece.anchor == loosest->anchor &&
                                              piece.precedence == loosest->precedence)
        operands.push_back(index + 1);
    return fill(operands, pieces[loosest->anchor].level + kIndent, mustFit);
  }

  /// That pays for several calls, and for one that then fits, unless only a name is left behind.
  bool spreadChain(bool mustPay) {
    Places dots;
    for (size_t index : outer)
      if (pieces[index].role == Role::Method && index > first)
        dots.push_back(index);
    if (dots.empty())
      return false;
    const Piece &dot = pieces[dots.back()];
    bool fits = pieces[dot.anchor].level + kIndent + pieces[last].end - dot.column <= kColumnLimit;
    bool pays = dots.size() > 1 || (fits && pieces[dots.back() - 1].isCloser);
    return (pays || !mustPay) && breakAt({dots.back()});
  }

  /// Breaks the widest list. It fits if what follows it then does.
  bool breakList(bool mustFit) {
    std::optional<size_t> widest;
    int mostWidth = 0;
    for (size_t index : outer) {
      if (!canBreakAfter(index))
        continue;
      int end = pieces[std::min(pieces[index].partner, last)].end;
      int width = end - pieces[index].column;
      bool fits = pieces[index].level + pieces[last].end - end < kColumnLimit;
      if (width > mostWidth && (fits || !mustFit)) {
        widest = index;
        mostWidth = width;
      }
    }
    if (!widest)
      return false;
    if (pieces[*widest].role != Role::Arguments)
      return hang(*widest);
    if (std::optional<size_t> literal = findTrailingLiteral(*widest))
      return hang(*literal);
    bool canAlign = !pieces[last].isOpener() || pieces[*widest].partner < last;
    return (canAlign &&
            fill(getLaterItems(*widest, *widest, last), pieces[*widest].end, /*mustFit=*/true)) ||
           hang(*widest);
  }

  /// The record or the block that ends the arguments, as in `map(x => {...})`, or a list that is
  /// the only one.
  std::optional<size_t> findTrailingLiteral(size_t open) const {
    const Piece &ending = pieces[pieces[open].partner - 1];
    if (!ending.isCloser || !canBreakAfter(ending.partner))
      return std::nullopt;
    Role role = pieces[ending.partner].role;
    bool isLiteral = role == Role::Record || role == Role::Block ||
                     (role == Role::List && ending.partner == open + 1);
    return isLiteral ? std::optional(ending.partner) : std::nullopt;
  }

  /// Puts the brackets on lines of their own. A list's items are left to fill theirs.
  bool hang(size_t open) {
    if (pieces[open].role != Role::List)
      breakAt(getLaterItems(open, open, pieces[open].partner));
    return breakAt({open + 1});
  }

  Pieces &pieces;
  size_t first, last;
  Places outer; ///< The pieces that are inside no bracket which opens on this line.
};

} // namespace

bool wrapLines(Pieces &pieces) {
  bool hasWrapped = false;
  size_t reach = 0;
  for (size_t first = 0, last = 0; last + 1 < pieces.size(); first = ++last) {
    while (!pieces[last + 1].startsLine)
      ++last;
    if (pieces[last].end <= kColumnLimit || first < reach)
      continue;
    if (LongLine line(pieces, first, last); line.wrap()) {
      hasWrapped = true;
      reach = line.getReach();
    }
  }
  return hasWrapped;
}

} // namespace pipec::frontend::formatting
