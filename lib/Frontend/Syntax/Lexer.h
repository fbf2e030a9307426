// Splits a program into tokens.

#ifndef PIPEC_FRONTEND_SYNTAX_LEXER_H
#define PIPEC_FRONTEND_SYNTAX_LEXER_H

#include "Fault.h"

namespace pipec::frontend {

constexpr llvm::StringLiteral kByteOrderMark = "\xEF\xBB\xBF";

struct Token {
  /// An `Invalid` token is an error only once the parser reaches it.
  enum class Kind { Name, Keyword, Symbol, Integer, Float, String, Invalid, End };

  Kind kind = Kind::End;
  llvm::StringRef text; ///< As written: a string keeps its quotes and escapes.
  Position position;
  bool startsLine = false;

  /// Whether it is this keyword or symbol.
  bool is(llvm::StringRef spelling) const {
    return (kind == Kind::Keyword || kind == Kind::Symbol) && text == spelling;
  }
  bool isCloser() const { return is(")") || is("]") || is("}"); }
};

/// The last token is `End`. `earlier` tokens of the program count toward its limit.
std::vector<Token> tokenize(llvm::StringRef file, llvm::StringRef text, size_t earlier);

llvm::ArrayRef<llvm::StringRef> getKeywords();

/// Says what is wrong with an `Invalid` token.
std::string describeInvalid(const Token &token);

/// The bytes that a string token stands for.
std::string unescape(const Token &token);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_LEXER_H
