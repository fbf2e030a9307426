// Finds where to go on after a syntax error. The error is often a missing bracket, so indentation
// is trusted where there is any.

#include "Syntax/Parser.h"

#include "llvm/ADT/STLExtras.h"

namespace pipec::frontend {

using llvm::StringRef;
using Kind = Token::Kind;

static bool isOneOf(const Token &token, std::initializer_list<StringRef> spellings) {
  return llvm::any_of(spellings, [&](StringRef spelling) { return token.is(spelling); });
}

static bool isSymbolOrKeyword(const Token &token) {
  return token.kind == Kind::Symbol || token.kind == Kind::Keyword;
}

/// Whether a line that starts with `first` is a new statement, after one that ends with `last`.
static bool separatesStatements(const Token &last, const Token &first) {
  if (isOneOf(first, {"let", "var", "for", "while"}))
    return true;
  return (!isSymbolOrKeyword(last) || last.isCloser() || isOneOf(last, {"?", "true", "false"})) &&
         (!isSymbolOrKeyword(first) || isOneOf(first, {"(", "[", "{", "if", "not"}));
}

/// Whether the next token is a closing brace, or closes no other bracket that opened since `start`.
bool Parser::isStrayCloser(size_t start) const {
  if (!isOneOf(peek(), {")", "]"}))
    return peek().is("}");
  int unclosed = 0;
  for (size_t index = start; index < next; ++index)
    unclosed += static_cast<int>(isOneOf(tokens[index], {"(", "["})) -
                static_cast<int>(isOneOf(tokens[index], {")", "]"}));
  return unclosed <= 0;
}

/// Returns whether `parse` succeeded. Of the errors on one line only the first is kept.
bool Parser::attempt(llvm::function_ref<void()> parse) {
  constexpr int kMostRecoveries = 200;
  size_t start = next;
  Faults found;
  if (found.attempt(parse))
    return true;
  // After one error, an item's brackets may be out of step up to its end.
  bool mayFollow = isItemBroken && (peek().kind == Kind::End || isStrayCloser(start) ||
                                    (isItemKeyword(next) && startsNextItem(next)));
  isItemBroken = true;
  for (Fault &fault : found)
    if (!mayFollow && std::exchange(lastFaultyLine, fault.position.line) != fault.position.line)
      faults->add(std::move(fault));
  if (++recoveries > kMostRecoveries)
    faults->giveUp();
  return false;
}

bool Parser::isItemKeyword(size_t index) const {
  return isOneOf(tokens[index], {"const", "fn", "pipeline", "import", "extern"}) &&
         !tokens[index + 1].is(":") && !tokens[index - 1].is(".");
}

unsigned Parser::getItemColumn() const {
  const Position &start = tokens[itemStart].position;
  return start.column - (start.line == 1 && hasByteOrderMark ? kByteOrderMark.size() : 0);
}

/// A misspelt keyword counts too, as in `pipline train(`.
bool Parser::startsNextItem(size_t index) const {
  const Token &token = tokens[index];
  if (!token.startsLine || token.position.column > getItemColumn())
    return false;
  return isItemKeyword(index) ||
         (token.kind == Kind::Name && token.text != "return" &&
          tokens[index + 1].kind == Kind::Name && tokens[index + 2].is("("));
}

/// Moves from an error in the statement at `start` to the next statement, or to the block's end.
void Parser::skipStatement(size_t start) {
  const Token &first = tokens[start];
  bool isIndented = first.startsLine && first.position.column > getItemColumn();
  size_t earliest = std::max(next, start + 1);
  int braces = 0;
  auto canResume = [&](const Token &token) {
    bool goesByIndent = isIndented && token.startsLine;
    if (token.is("}"))
      return goesByIndent ? token.position.column < first.position.column : braces <= 0;
    if (token.is(";"))
      return braces <= 0;
    return token.startsLine && separatesStatements(tokens[next - 1], token) &&
           (goesByIndent ? token.position.column <= first.position.column : braces <= 0);
  };
  for (next = start; peek().kind != Kind::End; ++next) {
    if (next >= earliest && ((isItemKeyword(next) && startsNextItem(next)) || canResume(peek())))
      return;
    braces += static_cast<int>(peek().is("{")) - static_cast<int>(peek().is("}"));
  }
}

void Parser::skipItem() {
  for (next = itemStart + 1; peek().kind != Kind::End && !startsNextItem(next); ++next) {
    bool belongsToExtern =
        peek().is("fn") && tokens[itemStart].is("extern") && next <= itemStart + 2;
    lostItems |= isItemKeyword(next) && !belongsToExtern;
  }
}

/// Whether what `skipItem` has passed over could have held a name.
bool Parser::hasSkippedMoreThanClosers() const {
  return !std::ranges::all_of(getTokens().slice(itemStart, next - itemStart), &Token::isCloser);
}

} // namespace pipec::frontend
