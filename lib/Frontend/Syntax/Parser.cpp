// Parses items and statements.

#include "Syntax/Parser.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

namespace pipec::frontend {

using namespace ast;
using llvm::SaveAndRestore;
using llvm::StringRef;
using Kind = Token::Kind;

llvm::ArrayRef<StringRef> getTypeNames() {
  static constexpr StringRef kNames[] = {"bool", "u8",  "u16",  "u32", "i8",  "i16",   "i32",
                                         "i64",  "f16", "bf16", "f32", "f64", "string"};
  return kNames;
}

bool isTypeName(StringRef name) { return llvm::is_contained(getTypeNames(), name); }

const Token &Parser::take() {
  const Token &token = peek();
  ++next;
  return token;
}

Mark &Parser::markNext(Role role, size_t anchor) {
  Mark &mark = marks[next];
  mark.role = role;
  mark.anchor = anchor;
  return mark;
}

bool Parser::consume(StringRef spelling) {
  bool found = peek().is(spelling);
  next += found ? 1 : 0;
  return found;
}

void Parser::expect(StringRef spelling) {
  if (!consume(spelling))
    failExpecting(phrase("'", spelling, "'"));
}

void Parser::failExpecting(StringRef what, StringRef hint) const {
  if (peek().kind == Kind::Invalid)
    fail(peek().position, describeInvalid(peek()));
  if (peek().kind != Kind::End)
    fail(peek().position, "expected ", what, ", but found '", peek().text, "'", hint);
  // The end of the file may be on a line that shows nothing.
  const Token &last = tokens[tokens.size() > 1 ? tokens.size() - 2 : 0];
  Position position = last.position;
  position.column += last.text.size();
  fail(position, "expected ", what, ", but the file ends");
}

void Parser::checkNesting() const {
  if (nesting > kMaxNesting)
    failFatally(peek().position, "this is nested more than ", kMaxNesting, " levels deep");
}

Assigned Parser::getAssignedSince(size_t mark) {
  llvm::SetVector<StringRef> names(assigned.begin() + mark, assigned.end());
  if (names.size() > kMaxNames)
    failFatally(tokens[next - 1].position, "a branch or a loop assigns to more than ", kMaxNames,
                " names");
  // What encloses it then looks at each name once.
  assigned.resize(mark);
  llvm::append_range(assigned, names);
  return {names.begin(), names.end()};
}

bool Parser::parseList(StringRef open, StringRef close, Role role,
                       llvm::function_ref<void()> parseOne) {
  Position opened = peek().position;
  markNext(role);
  expect(open);
  SaveAndRestore inside(newlineEnds, false);
  bool endsWithComma = false;
  while (!consume(close)) {
    parseOne();
    endsWithComma = consume(",");
    if (endsWithComma || peek().is(close))
      continue;
    try {
      failExpecting(phrase("',' or '", close, "'"));
    } catch (Faults &thrown) {
      if (Fault &fault = *thrown.begin(); fault.position.line != opened.line)
        fault.notes.push_back({opened, phrase("the '", open, "' is here")});
      throw;
    }
  }
  return endsWithComma;
}

std::vector<Item> Parser::parseFile(Faults &found) {
  faults = &found;
  std::vector<Item> items;
  while (peek().kind != Kind::End) {
    if (consume(";"))
      continue;
    itemStart = next;
    isItemBroken = false;
    marks[next].startsStatement = true;
    Item item;
    attempt([&] {
      parseItem(item);
      for (size_t token = itemStart; token < next; ++token)
        item.tokens.push_back(tokens[token].text);
      if (!tokens[next - 1].is("}") && !isItemBroken)
        endStatement();
    });
    item.isBroken = isItemBroken;
    if (item.isBroken)
      skipItem();
    if (item.isBroken && (item.name.text.empty() || item.kind == Item::Kind::Import))
      lostItems |= hasSkippedMoreThanClosers();
    else
      items.push_back(std::move(item));
  }
  return items;
}

void Parser::parseItem(Item &item) {
  item.position = peek().position;
  if (consume("import")) {
    if (peek().kind != Kind::String)
      failExpecting("a path in double quotes");
    item.kind = Item::Kind::Import;
    item.name = {unescape(peek()), peek().position};
    take();
    return;
  }
  if (consume("const")) {
    item.name = parseNewName("constant");
    item.type = parseAfter(":");
    expect("=");
    item.body = parseExpression();
    return;
  }

  bool isExtern = consume("extern");
  if (isExtern && peek().text == "source") {
    take();
    item.kind = Item::Kind::ExternSource;
  } else if (isExtern) {
    item.isPure = peek().text == "pure";
    next += item.isPure ? 1 : 0;
    if (!consume("fn"))
      failExpecting(item.isPure ? "'fn'" : "'fn', 'pure fn' or 'source'");
    item.kind = Item::Kind::ExternFunction;
  } else if (consume("fn")) {
    item.kind = Item::Kind::Function;
  } else if (consume("pipeline")) {
    item.kind = Item::Kind::Pipeline;
  } else {
    failExpecting("'const', 'fn', 'pipeline', 'import' or 'extern'",
                  suggest(peek().text, {"const", "fn", "pipeline", "import", "extern"}));
  }
  item.name = parseNewName(item.kind == Item::Kind::Pipeline ? "pipeline" : "function");
  item.parameters = parseParameters();
  if (item.kind != Item::Kind::Pipeline)
    item.type = parseAfter("->");
  if (item.kind == Item::Kind::ExternSource && !item.type)
    failExpecting("'->' and the type of an element");
  if (!isExtern)
    item.body = parseBraces(itemStart);
}

Name Parser::parseNewName(StringRef what) {
  if (peek().kind == Kind::Keyword || isTypeName(peek().text))
    fail(peek().position, "'", peek().text, "' is reserved, and cannot name a ", what);
  if (peek().kind != Kind::Name)
    failExpecting(phrase("the name of a ", what));
  const Token &token = take();
  return {token.text.str(), token.position};
}

std::vector<Parameter> Parser::parseParameters(Role role) {
  std::vector<Parameter> parameters;
  llvm::StringSet<> seen;
  parseList("(", ")", role, [&] {
    Name name = parseNewName("parameter");
    if (name.text != "_" && !seen.insert(name.text).second)
      fail(name.position, "there are two parameters named '", name.text, "'");
    if (parameters.size() == kMaxNames)
      fail(name.position, "there are more than ", kMaxNames, " parameters");
    parameters.push_back({name, parseAfter(":"), parseAfter("=")});
  });
  return parameters;
}

Pattern Parser::parsePattern() {
  SaveAndRestore deeper(nesting, nesting + 1);
  checkNesting();
  if (!peek().is("("))
    return {parseNewName("value"), {}};
  Pattern pattern{{"", peek().position}, {}};
  bool comma = parseList("(", ")", Role::Group, [&] { pattern.members.push_back(parsePattern()); });
  return pattern.members.size() == 1 && !comma ? pattern.members.front() : pattern;
}

void Parser::endStatement() {
  if (!consume(";") && !peek().startsLine && !peek().is("}") && peek().kind != Kind::End)
    failExpecting("a new line or ';'");
}

const Expr *Parser::parseBraces(std::optional<size_t> owner) {
  bool startsWithName =
      peek(1).kind == Kind::Name || peek(1).kind == Kind::Keyword || peek(1).kind == Kind::String;
  if (peek().is("{") && startsWithName && peek(2).is(":"))
    return parseRecord();

  Position position = peek().position;
  markNext(owner ? Role::Body : Role::Block, owner.value_or(0));
  expect("{");
  SaveAndRestore inside(newlineEnds, true);
  SaveAndRestore deeper(nesting, nesting + 1);
  checkNesting();
  Block block;
  while (!consume("}")) {
    if (peek().kind == Kind::End || (isItemKeyword(next) && startsNextItem(next))) {
      // What was skipped after an error may have held the brace.
      if (isItemBroken)
        throw Faults::consequence();
      fail(position, "this '{' is never closed");
    }
    if (consume(";"))
      continue;
    size_t start = next;
    marks[start].startsStatement = true;
    bool isParsed = attempt([&] {
      const Expr *statement = block.statements.emplace_back(parseStatement());
      bool endsWithBlock = statement->as<If>() || statement->as<For>() || statement->as<While>();
      if (!endsWithBlock)
        endStatement();
    });
    if (!isParsed)
      skipStatement(start);
  }
  return make(position, std::move(block));
}

const Expr *Parser::parseRecord() {
  Position position = peek().position;
  Record record;
  llvm::StringSet<> seen;
  parseList("{", "}", Role::Record, [&] {
    Kind kind = peek().kind;
    if (kind != Kind::Name && kind != Kind::Keyword && kind != Kind::String)
      failExpecting("the name of a field");
    const Token &token = take();
    Name name{kind == Kind::String ? unescape(token) : token.text.str(), token.position};
    if (!seen.insert(name.text).second)
      fail(name.position, "there are two fields named '", name.text, "'");
    if (record.fields.size() == kMaxNames || name.text.size() > kMaxNameBytes)
      fail(name.position, "a record has at most ", kMaxNames, " fields, with names of at most ",
           kMaxNameBytes, " bytes");
    expect(":");
    record.fields.push_back({name, parseExpression(), parseAfter("=")});
  });
  return make(position, std::move(record));
}

const Expr *Parser::parseStatement() {
  if (peek().is("let") || peek().is("var"))
    return parseLet();
  if (peek().is("for") || peek().is("while"))
    return parseLoop();
  if (isItemKeyword(next))
    fail(peek().position, "'", peek().text, "' can stand only at the top level of a file",
         peek().is("const") ? "; here, write 'let'"
         : peek().is("fn")  ? "; here, write a lambda, as in let f = x => ..."
                            : "");
  if (peek().text == "return" && !peek(1).startsLine && peek(1).kind != Kind::Symbol)
    fail(peek().position, "there is no 'return': a block's value is its last expression");
  return parseAssignment(parseExpression());
}

const Expr *Parser::parseLet() {
  const Token &keyword = take();
  Let let{keyword.is("var"), parsePattern(), parseAfter(":"), nullptr};
  expect("=");
  let.value = parseExpression();
  return make(keyword.position, std::move(let));
}

const Expr *Parser::parseLoop() {
  size_t first = next;
  const Token &keyword = take();
  size_t mark = assigned.size();
  if (keyword.is("while"))
    return make(keyword.position,
                While{parseExpression(), parseBraces(first), getAssignedSince(mark)});
  Name counter = parseNewName("counter");
  expect("in");
  const Expr *start = parseExpression();
  expect("..");
  return make(keyword.position,
              For{counter, start, parseExpression(), parseBraces(first), getAssignedSince(mark)});
}

const Expr *Parser::parseIf(size_t firstIf) {
  SaveAndRestore deeper(nesting, nesting + 1);
  checkNesting();
  Position position = take().position;
  const Expr *condition = parseExpression();
  size_t mark = assigned.size();
  const Expr *then = parseBraces(firstIf);
  const Expr *otherwise = nullptr;
  if (consume("else"))
    otherwise = peek().is("if") ? parseIf(firstIf) : parseBraces(firstIf);
  return make(position, If{condition, then, otherwise, getAssignedSince(mark)});
}

/// Returns `target` itself unless an assignment follows.
const Expr *Parser::parseAssignment(const Expr *target) {
  Assign assign{target, {}, std::nullopt, nullptr};
  for (auto op = Operator::Add; !isComparison(op); op = Operator(static_cast<int>(op) + 1))
    if (peek().text.ends_with("=") && peek().text.drop_back() == spell(op))
      assign.op = op;
  if (!continues() || (!assign.op && !peek().is("=")))
    return target;

  while (!assign.variable->as<Reference>()) {
    assign.path.push_back(assign.variable);
    if (const auto *member = assign.variable->as<Member>())
      assign.variable = member->base;
    else if (const auto *index = assign.variable->as<Index>())
      assign.variable = index->base;
    else
      fail(peek().position, "only a 'var', or a field or a slice of one, can be assigned to");
  }
  std::ranges::reverse(assign.path);
  assigned.push_back(assign.variable->as<Reference>()->name);
  Position position = take().position;
  assign.value = parseExpression();
  return make(position, std::move(assign));
}

} // namespace pipec::frontend
