// Parses expressions. Operators bind as Python's do.

#include "Syntax/Parser.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

namespace pipec::frontend {

using namespace ast;
using llvm::SaveAndRestore;
using llvm::StringRef;
using Kind = Token::Kind;

namespace {

enum Precedence {
  kOr,
  kAnd,
  kNot,
  kCompare,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower
};

struct OperatorSyntax {
  Operator op;
  StringRef spelling;
  int precedence;

  bool isPrefix() const { return precedence == kNot || precedence == kSign; }
};

constexpr OperatorSyntax kOperators[] = {
    {Operator::Or, "or", kOr},
    {Operator::And, "and", kAnd},
    {Operator::Not, "not", kNot},
    {Operator::Equal, "==", kCompare},
    {Operator::NotEqual, "!=", kCompare},
    {Operator::Less, "<", kCompare},
    {Operator::LessEqual, "<=", kCompare},
    {Operator::Greater, ">", kCompare},
    {Operator::GreaterEqual, ">=", kCompare},
    {Operator::BitOr, "|", kBitOr},
    {Operator::BitXor, "^", kBitXor},
    {Operator::BitAnd, "&", kBitAnd},
    {Operator::ShiftLeft, "<<", kShift},
    {Operator::ShiftRight, ">>", kShift},
    {Operator::Add, "+", kSum},
    {Operator::Subtract, "-", kSum},
    {Operator::Multiply, "*", kProduct},
    {Operator::Divide, "/", kProduct},
    {Operator::FloorDivide, "//", kProduct},
    {Operator::Modulo, "%", kProduct},
    {Operator::Negate, "-", kSign},
    {Operator::Invert, "~", kSign},
    {Operator::Power, "**", kPower},
};

const OperatorSyntax *findOperator(const Token &token, bool isPrefix) {
  for (const OperatorSyntax &syntax : kOperators)
    if (syntax.isPrefix() == isPrefix && token.is(syntax.spelling))
      return &syntax;
  return nullptr;
}

void checkChain(int length, Position position) {
  if (length > kMaxChain)
    failFatally(position, "this expression chains more than ", kMaxChain, " operations");
}

} // namespace

StringRef spell(Operator op) {
  return std::ranges::find(kOperators, op, &OperatorSyntax::op)->spelling;
}

const Expr *Parser::parseExpression() { return startsLambda() ? parseLambda() : parseBinary(kOr); }

/// The expression after `symbol`, or null if `symbol` is not next.
const Expr *Parser::parseAfter(StringRef symbol) {
  return consume(symbol) ? parseExpression() : nullptr;
}

bool Parser::startsLambda() const {
  if (!peek().is("("))
    return peek().kind == Kind::Name && peek(1).is("=>");
  if (!peek(1).is(")") && !peek(2).is(",") && !peek(2).is(")") && !peek(2).is(":") &&
      !peek(2).is("="))
    return false;
  size_t ahead = 1;
  for (int open = 1; open > 0 && peek(ahead).kind != Kind::End; ++ahead) {
    open += static_cast<int>(peek(ahead).is("(")) - static_cast<int>(peek(ahead).is(")"));
    if (open > kMaxNesting)
      failFatally(peek(ahead).position, "this is nested more than ", kMaxNesting, " levels deep");
  }
  return peek(ahead).is("=>");
}

const Expr *Parser::parseLambda() {
  SaveAndRestore deeper(nesting, nesting + 1);
  checkNesting();
  Position position = peek().position;
  Lambda lambda{};
  if (peek().is("("))
    lambda.parameters = parseParameters(Role::Group);
  else
    lambda.parameters.push_back({parseNewName("parameter")});
  expect("=>");
  lambda.body = parseExpression();
  return make(position, std::move(lambda));
}

const Expr *Parser::parseBinary(int leastPrecedence) {
  SaveAndRestore deeper(nesting, nesting + 1);
  checkNesting();
  size_t first = next;
  const Expr *lhs = parseUnary(leastPrecedence);
  bool compared = false;
  for (int length = 1; continues(); ++length) {
    const OperatorSyntax *syntax = findOperator(peek(), /*isPrefix=*/false);
    if (!syntax || syntax->precedence < leastPrecedence)
      break;
    markNext(Role::Infix, first).precedence = syntax->precedence;
    Position position = take().position;
    checkChain(length, position);
    if (std::exchange(compared, isComparison(syntax->op)) && compared)
      fail(position, "comparisons do not chain; join them with 'and'");
    if ((syntax->op == Operator::BitAnd || syntax->op == Operator::BitOr) &&
        peek().is(syntax->spelling))
      fail(position, "'", peek().text, peek().text, "' is written '",
           syntax->op == Operator::BitAnd ? "and" : "or", "'");

    size_t mark = assigned.size();
    const Expr *rhs = parseBinary(syntax->precedence == kPower ? kSign : syntax->precedence + 1);
    if (syntax->precedence <= kAnd)
      lhs = make(position, Logical{syntax->op, lhs, rhs, getAssignedSince(mark)});
    else
      lhs = make(position, Binary{syntax->op, lhs, rhs});
  }
  return lhs;
}

const Expr *Parser::parseUnary(int leastPrecedence) {
  const OperatorSyntax *syntax = findOperator(peek(), /*isPrefix=*/true);
  if (!syntax)
    return parsePostfix();
  markNext(Role::Prefix);
  Position position = take().position;
  // The least i64 has no positive twin to negate.
  if (syntax->op == Operator::Negate && peek().text == "9223372036854775808") {
    take();
    return make(position, Integer{std::numeric_limits<int64_t>::min()});
  }
  return make(position,
              Unary{syntax->op, parseBinary(std::max(syntax->precedence, leastPrecedence))});
}

const Expr *Parser::parsePostfix() {
  size_t first = next;
  const Expr *base = parsePrimary();
  for (int length = 0;; ++length) {
    checkChain(length, base->position);
    if (peek().is(".")) {
      if (peek(2).is("(") && !(newlineEnds && peek(2).startsLine))
        markNext(Role::Method, first);
      take();
      if (peek().kind != Kind::Name && peek().kind != Kind::Keyword && peek().kind != Kind::Integer)
        failExpecting("a name or a number after '.'");
      const Token &name = take();
      base = make(name.position, Member{base, name.text});
    } else if (continues() && peek().is("(")) {
      Call call{base, {}};
      parseList("(", ")", Role::Arguments, [&] { call.arguments.push_back(parseArgument()); });
      base = make(base->position, std::move(call));
    } else if (continues() && peek().is("[")) {
      Position position = peek().position;
      Index index{base, {}};
      parseList("[", "]", Role::Subscripts, [&] { index.subscripts.push_back(parseSubscript()); });
      base = make(position, std::move(index));
    } else {
      return base;
    }
  }
}

Argument Parser::parseArgument() {
  Name name{"", peek().position};
  if (peek().kind == Kind::Name && peek(1).is("=")) {
    name.text = take().text;
    take();
  }
  return {name, parseExpression()};
}

Subscript Parser::parseSubscript() {
  auto parseBound = [&] {
    return peek().is(":") || peek().is(",") || peek().is("]") ? nullptr : parseExpression();
  };
  auto consumeColon = [&] {
    if (peek().is(":"))
      markNext(Role::Slice);
    return consume(":");
  };
  Subscript subscript;
  subscript.start = peek().is(":") ? nullptr : parseExpression();
  subscript.isSlice = consumeColon();
  if (subscript.isSlice)
    subscript.stop = parseBound();
  if (subscript.isSlice && consumeColon())
    subscript.step = parseBound();
  return subscript;
}

const Expr *Parser::parsePrimary() {
  Position position = peek().position;
  if (peek().kind == Kind::Name)
    return make(position, Reference{take().text});
  if (peek().kind == Kind::String)
    return make(position, Text{unescape(take())});
  if (peek().kind == Kind::Integer || peek().kind == Kind::Float)
    return parseNumber();
  if (peek().is("true") || peek().is("false"))
    return make(position, Boolean{take().is("true")});
  if (consume("?"))
    return make(position, Unknown{});
  if (peek().is("if"))
    return parseIf(next);
  if (peek().is("{"))
    return parseBraces(std::nullopt);

  std::vector<const Expr *> items;
  auto parseItem = [&] { items.push_back(parseExpression()); };
  if (peek().is("[")) {
    parseList("[", "]", Role::List, parseItem);
    return make(position, List{std::move(items)});
  }
  if (!peek().is("("))
    failExpecting("an expression", peek().is("//") ? "; a comment starts with '#'" : "");
  bool comma = parseList("(", ")", Role::Group, parseItem);
  return items.size() == 1 && !comma ? items.front() : make(position, Tuple{std::move(items)});
}

const Expr *Parser::parseNumber() {
  const Token &token = take();
  std::string spelling = token.text.str();
  std::erase(spelling, '_');
  StringRef digits = spelling;
  if (token.kind == Kind::Float) {
    double value = 0;
    if (digits.getAsDouble(value) || !std::isfinite(value))
      fail(token.position, token.text, " is out of range for f64");
    return make(token.position, Float{value});
  }
  unsigned radix = digits.consume_front("0x") ? 16 : digits.consume_front("0b") ? 2 : 10;
  int64_t value = 0;
  if (digits.getAsInteger(radix, value))
    fail(token.position, token.text, " is not an integer in the range of i64");
  return make(token.position, Integer{value});
}

} // namespace pipec::frontend
