// The syntax tree. Types and statements are expressions too.

#ifndef PIPEC_FRONTEND_SYNTAX_AST_H
#define PIPEC_FRONTEND_SYNTAX_AST_H

#include "Fault.h"

#include <deque>
#include <optional>
#include <variant>

namespace pipec::frontend {

// clang-format off
enum class Operator {
  Add, Subtract, Multiply, Divide, FloorDivide, Modulo, Power,
  BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  And, Or, Not, Negate, Invert,
};
// clang-format on

llvm::StringRef spell(Operator op);

inline bool isComparison(Operator op) {
  return op >= Operator::Equal && op <= Operator::GreaterEqual;
}

namespace ast {

struct Expr;

struct Name {
  std::string text;
  Position position;
};

/// The names that are assigned to anywhere inside a branch or a loop.
using Assigned = std::vector<llvm::StringRef>;

struct Parameter {
  Name name;
  const Expr *type = nullptr;
  const Expr *fallback = nullptr;
};

struct Argument {
  Name name; ///< Empty if it is positional.
  const Expr *value = nullptr;
};

struct Field {
  Name name;
  const Expr *value = nullptr;
  const Expr *fallback = nullptr; ///< The default of a schema's field.
};

/// An index, which is `start` alone, or a slice, of which any part may be missing.
struct Subscript {
  bool isSlice = false;
  const Expr *start = nullptr;
  const Expr *stop = nullptr;
  const Expr *step = nullptr;
};

/// A name, or a tuple of patterns.
struct Pattern {
  Name name;
  std::vector<Pattern> members;
};

// clang-format off
struct Integer { int64_t value; };
struct Float { double value; };
struct Boolean { bool value; };
struct Text { std::string value; };
struct Unknown {};
struct Reference { llvm::StringRef name; };
struct List { std::vector<const Expr *> items; };
struct Tuple { std::vector<const Expr *> items; };
struct Record { std::vector<Field> fields; };
struct Unary { Operator op; const Expr *operand; };
struct Binary { Operator op; const Expr *lhs, *rhs; };
struct Logical { Operator op; const Expr *lhs, *rhs; Assigned assigned; };
struct Member { const Expr *base; llvm::StringRef name; };
struct Index { const Expr *base; std::vector<Subscript> subscripts; };
struct Call { const Expr *callee; std::vector<Argument> arguments; };
struct Lambda { std::vector<Parameter> parameters; const Expr *body; };
struct Block { std::vector<const Expr *> statements; };
struct If { const Expr *condition, *then, *otherwise; Assigned assigned; };
struct For { Name counter; const Expr *start, *stop, *body; Assigned assigned; };
struct While { const Expr *condition, *body; Assigned assigned; };
struct Let { bool isVariable; Pattern pattern; const Expr *type, *value; };
// clang-format on
struct Assign {
  const Expr *variable;
  std::vector<const Expr *> path; ///< The members and subscripts after the name, in order.
  std::optional<Operator> op;
  const Expr *value;
};

struct Expr {
  using Node = std::variant<Integer, Float, Boolean, Text, Unknown, Reference, List, Tuple, Record,
                            Unary, Binary, Logical, Member, Index, Call, Lambda, Block, If, For,
                            While, Let, Assign>;
  Position position; ///< Of the name or the operator that makes it.
  Node node;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&node);
  }
};

/// Visits `root` and the expressions inside it, in the order of the text and without recursion.
/// `visit` returns whether to go into the one that it is given. `root` may be null.
void walk(const Expr *root, llvm::function_ref<bool(const Expr &)> visit);

struct Item {
  enum class Kind { Import, Const, Function, Pipeline, ExternFunction, ExternSource };

  Kind kind = Kind::Const;
  Position position; ///< Of its first keyword.
  Name name;         ///< The path of an import.
  std::vector<Parameter> parameters;
  const Expr *type = nullptr; ///< Of a constant, a result or a source's element.
  const Expr *body = nullptr;
  bool isPure = false;
  bool isBroken = false;               ///< It has a syntax error, so parts of it are missing.
  std::vector<llvm::StringRef> tokens; ///< All of it, as written.
};

/// Owns expressions, so that a deep tree is freed without recursion.
using Arena = std::deque<Expr>;

} // namespace ast
} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_AST_H
