// Builds the syntax tree by recursive descent.

#ifndef PIPEC_FRONTEND_SYNTAX_PARSER_H
#define PIPEC_FRONTEND_SYNTAX_PARSER_H

#include "Syntax/Ast.h"
#include "Syntax/Lexer.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace pipec::frontend {

bool isTypeName(llvm::StringRef name);
llvm::ArrayRef<llvm::StringRef> getTypeNames();

/// The part that a token plays, where its spelling does not say.
enum class Role : uint8_t {
  Plain,
  Prefix,
  Infix,
  Method, ///< The dot before a name that is called.
  Slice,  ///< A colon in a subscript.
  // The rest are opening brackets.
  Arguments, ///< Of a call, or the parameters of an item.
  Subscripts,
  Group, ///< A tuple, a pattern, the parameters of a lambda, or plain parentheses.
  List,
  Record,
  Block,
  Body, ///< The block of an item, a branch or a loop.
};

/// What the parser has learnt of a token, for the formatter.
struct Mark {
  Role role = Role::Plain;
  bool startsStatement = false; ///< Or an item.
  int precedence = 0;           ///< Of an `Infix`. The loosest has the least.
  /// The first token of the expression that an `Infix` or a `Method` continues, or of the item, the
  /// loop or the chain of `if`s that has a `Body`.
  size_t anchor = 0;

  bool operator==(const Mark &) const = default;
};

/// The tree refers to `file` and `text`.
class Parser {
public:
  Parser(llvm::StringRef file, llvm::StringRef text, ast::Arena &arena, size_t earlierTokens = 0)
      : tokens(tokenize(file, text, earlierTokens)), marks(tokens.size()), arena(arena),
        hasByteOrderMark(text.starts_with(kByteOrderMark)) {}

  size_t countTokens() const { return tokens.size() - 1; }

  /// Adds each error to `found`, and goes on with the next statement or item.
  std::vector<ast::Item> parseFile(Faults &found);
  /// Whether an error has hidden the name of an item, or an import.
  bool hasLostItems() const { return lostItems; }
  std::vector<ast::Parameter> parseParameters(Role role = Role::Arguments);

  llvm::ArrayRef<Token> getTokens() const { return tokens; }
  llvm::ArrayRef<Mark> getMarks() const { return marks; }

private:
  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(next + ahead, tokens.size() - 1)];
  }
  const Token &take();
  /// Notes the role of the next token.
  Mark &markNext(Role role, size_t anchor = 0);
  bool consume(llvm::StringRef spelling);
  void expect(llvm::StringRef spelling);
  [[noreturn]] void failExpecting(llvm::StringRef what, llvm::StringRef hint = {}) const;
  /// Whether the next token can continue the statement.
  bool continues() const { return !newlineEnds || !peek().startsLine; }
  void checkNesting() const;
  const ast::Expr *make(Position position, ast::Expr::Node node) {
    return &arena.emplace_back(ast::Expr{position, std::move(node)});
  }
  ast::Assigned getAssignedSince(size_t mark);
  /// Parses items between brackets, with commas. Returns whether a comma came last.
  bool parseList(llvm::StringRef open, llvm::StringRef close, Role role,
                 llvm::function_ref<void()> parseOne);

  // Items and statements.
  void parseItem(ast::Item &item);
  ast::Name parseNewName(llvm::StringRef what);
  ast::Pattern parsePattern();
  void endStatement();
  /// A block or a record. `owner` is the anchor of a body.
  const ast::Expr *parseBraces(std::optional<size_t> owner);
  const ast::Expr *parseRecord();
  const ast::Expr *parseStatement();
  const ast::Expr *parseLet();
  const ast::Expr *parseLoop();
  const ast::Expr *parseIf(size_t firstIf);
  const ast::Expr *parseAssignment(const ast::Expr *target);

  // Expressions.
  const ast::Expr *parseExpression();
  const ast::Expr *parseAfter(llvm::StringRef symbol);
  bool startsLambda() const;
  const ast::Expr *parseLambda();
  const ast::Expr *parseBinary(int leastPrecedence);
  const ast::Expr *parseUnary(int leastPrecedence);
  const ast::Expr *parsePostfix();
  const ast::Expr *parsePrimary();
  const ast::Expr *parseNumber();
  ast::Argument parseArgument();
  ast::Subscript parseSubscript();

  // Recovery.cpp
  bool attempt(llvm::function_ref<void()> parse);
  bool isStrayCloser(size_t start) const;
  unsigned getItemColumn() const;
  bool isItemKeyword(size_t index) const;
  bool startsNextItem(size_t index) const;
  void skipStatement(size_t start);
  void skipItem();
  bool hasSkippedMoreThanClosers() const;

  std::vector<Token> tokens;
  std::vector<Mark> marks;
  size_t next = 0;
  ast::Arena &arena;
  bool hasByteOrderMark;
  bool newlineEnds = true; ///< False directly inside `( )`, `[ ]` and records.
  int nesting = 0;
  ast::Assigned assigned;
  Faults *faults = nullptr;
  size_t itemStart = 0;
  bool isItemBroken = false;
  bool lostItems = false;
  int recoveries = 0;
  unsigned lastFaultyLine = 0;
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_PARSER_H
