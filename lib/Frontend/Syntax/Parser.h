// Builds the syntax tree by recursive descent.

#ifndef PIPEC_FRONTEND_SYNTAX_PARSER_H
#define PIPEC_FRONTEND_SYNTAX_PARSER_H

#include "Syntax/Ast.h"
#include "Syntax/Lexer.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace pipec::frontend {

bool isTypeName(llvm::StringRef name);
llvm::ArrayRef<llvm::StringRef> getTypeNames();

/// The tree refers to `file` and `text`.
class Parser {
public:
  Parser(llvm::StringRef file, llvm::StringRef text, ast::Arena &arena, size_t earlierTokens = 0)
      : tokens(tokenize(file, text, earlierTokens)), arena(arena) {}

  size_t countTokens() const { return tokens.size() - 1; }

  std::vector<ast::Item> parseFile();
  std::vector<ast::Parameter> parseParameters();

private:
  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(next + ahead, tokens.size() - 1)];
  }
  const Token &take();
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
  bool parseList(llvm::StringRef open, llvm::StringRef close, llvm::function_ref<void()> parseOne);

  // Items and statements.
  ast::Item parseItem();
  ast::Name parseNewName(llvm::StringRef what);
  ast::Pattern parsePattern();
  void endStatement();
  const ast::Expr *parseBraces();
  const ast::Expr *parseRecord();
  const ast::Expr *parseStatement();
  const ast::Expr *parseLet();
  const ast::Expr *parseLoop();
  const ast::Expr *parseIf();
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

  std::vector<Token> tokens;
  size_t next = 0;
  ast::Arena &arena;
  bool newlineEnds = true; ///< False directly inside `( )`, `[ ]` and records.
  int nesting = 0;
  ast::Assigned assigned;
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_PARSER_H
