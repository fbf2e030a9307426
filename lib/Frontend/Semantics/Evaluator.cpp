// Evaluates names, plain expressions and statements.

#include "Semantics/Evaluator.h"

#include "Builtins/Schemas.h"
#include "Semantics/Arithmetic.h"
#include "Semantics/Conversions.h"
#include "Semantics/Names.h"
#include "Syntax/Parser.h"

namespace pipec::frontend {

using llvm::SaveAndRestore;
using Kind = Object::Kind;

Activation::Activation(Emitter &e, llvm::SetVector<const ast::Item *> &active,
                       const ast::Item &item)
    : active(active) {
  if (active.size() > kMaxCallDepth)
    failFatally(e.position, "functions and constants use one another more than ", kMaxCallDepth,
                " levels deep");
  if (!active.insert(&item))
    failFatally(e.position, "'", item.name.text,
                "' uses itself, but the language has no recursion");
}

Object Evaluator::evaluate(const ast::Expr *expr) {
  SaveAndRestore at(e.position, expr->position);
  SaveAndRestore deeper(depth, depth + 1);
  if (depth > kMaxEvaluationDepth)
    failFatally(e.position, "expressions and calls are nested more than ", kMaxEvaluationDepth,
                " levels deep");
  Object result = std::visit([&](const auto &node) { return visit(node); }, expr->node);
  account(result);
  return result;
}

/// Keeps each value, and all the work so far, within the limits.
void Evaluator::account(const Object &result) {
  if (result.getSize() > kMaxMembers)
    e.fail("this has more than ", kMaxMembers, " members");
  if (result.getDepth() > kMaxStructureDepth)
    e.fail("lists, tuples and records are nested more than ", kMaxStructureDepth, " levels deep");
  if (result.getBytes() > kMaxStructureBytes)
    e.fail("the strings and names in this take more than ", kMaxStructureBytes, " bytes");
  e.work += 1 + result.getSize() / 16 + result.getBytes() / 256;
  if (e.work > kMaxWork)
    failFatally(e.position, "the program is too large: with its calls inlined, it has more than ",
                kMaxWork, " operations");
  // An op takes three times as long as an expression.
  if (e.work - reusedWork + 2 * e.operations > kMaxEffort)
    failFatally(e.position, "the program is too large: checking it takes more than ", kMaxEffort,
                " steps");
}

Type Evaluator::evaluateType(const ast::Expr *expr, StringRef what) {
  SaveAndRestore at(e.position, expr->position);
  return toType(e, evaluate(expr), what);
}

Binding *Evaluator::findBinding(StringRef name) {
  Binding *binding = scope;
  int64_t passed = 0;
  for (; binding && binding->name != name; binding = binding->outer)
    ++passed;
  e.work += passed / 128;
  return binding;
}

void Evaluator::bind(StringRef name, const Object &value, bool isVariable) {
  scope =
      &bindings.emplace_back(Binding{name, value, scope, isVariable ? currentCall : 0, e.stage});
}

Object Evaluator::visit(const ast::Reference &node) {
  if (Binding *binding = findBinding(node.name)) {
    if (binding->isFaulty)
      throw Faults::consequence();
    if (binding->variableOf != 0 && binding->stage != e.stage)
      e.fail("the function of an operator cannot use the outer 'var' '", node.name,
             "'; copy it with 'let' first");
    return binding->value;
  }
  if (const ast::Item *item = program.find(node.name, e.position.file)) {
    if (item->isBroken || faultyItems.contains(item))
      throw Faults::consequence();
    return item->kind == ast::Item::Kind::Const ? evaluateConstant(*item)
                                                : Object::ofFunction({.item = item});
  }
  if (isTypeName(node.name))
    return Object::ofType(e.getType(node.name));
  if (const Builtin *builtin = findBuiltin(node.name, /*isMethod=*/false))
    return Object::ofFunction({.builtin = builtin});
  std::vector<StringRef> locals;
  for (Binding *binding = scope; binding; binding = binding->outer)
    locals.push_back(binding->name);
  e.fail(describeUnknownName(program, node.name, e.position.file, std::move(locals)));
}

/// A constant that has IR is built anew wherever it is used.
Object Evaluator::evaluateConstant(const ast::Item &item) {
  if (auto known = constants.find(&item); known != constants.end())
    return known->second;
  Activation activation(e, active, item);
  SaveAndRestore global(scope, static_cast<Binding *>(nullptr));
  SaveAndRestore noKey(e.draws.key, Value());
  SaveAndRestore at(e.position, item.body->position);
  Object value = evaluate(item.body);
  if (item.type)
    value = coerce(e, value, evaluateType(item.type, "the type of a constant"),
                   phrase("'", item.name.text, "'"));
  if (value.isStatic())
    constants[&item] = value;
  return value;
}

Object Evaluator::evaluateMembers(Kind kind, ArrayRef<const ast::Expr *> items) {
  std::vector<Object> members;
  Faults faults;
  for (const ast::Expr *item : items)
    members.push_back(attempt(item, faults).value_or(Object()));
  faults.raise();
  return Object::ofMembers(kind, std::move(members));
}

Object Evaluator::addDefault(const Object &type, const ast::Field &field) {
  SaveAndRestore at(e.position, field.fallback->position);
  if (!type.is(Kind::Type))
    e.fail("only a field of a schema has a default, but '", field.name.text, "' is ",
           describe(type), " and not a type");
  Object fallback = evaluate(field.fallback);
  checkDefault(e, fallback, type.getType(), field.name.text);
  return Object::ofType(type.getType(), type.getItems(), &fallback);
}

Object Evaluator::visit(const ast::Record &node) {
  std::vector<Object> members;
  std::vector<std::string> names;
  Faults faults;
  for (const ast::Field &field : node.fields) {
    std::optional<Object> member = attempt(field.value, faults);
    if (member && field.fallback)
      faults.attempt([&] { member = addDefault(*member, field); });
    names.push_back(field.name.text);
    members.push_back(member.value_or(Object()));
  }
  faults.raise();
  return Object::ofMembers(Kind::Record, std::move(members), std::move(names));
}

Object Evaluator::visit(const ast::Unary &node) {
  return applyUnary(e, node.op, evaluate(node.operand));
}

Object Evaluator::visit(const ast::Binary &node) {
  Object lhs = evaluate(node.lhs);
  return applyBinary(e, node.op, lhs, evaluate(node.rhs));
}

Object Evaluator::visit(const ast::Member &node) {
  Object base = evaluate(node.base);
  if (base.is(Kind::Dataset) && findBuiltin(node.name, /*isMethod=*/true))
    e.fail("'", node.name, "' is a method; call it as .", node.name, "(...)");
  return base.getItems()[findMember(e, base, node.name)];
}

SmallVector<Subscript> Evaluator::evaluateSubscripts(const ast::Index &index) {
  auto part = [&](const ast::Expr *expr) {
    return expr ? std::optional(evaluate(expr)) : std::nullopt;
  };
  SmallVector<Subscript> subscripts;
  for (const ast::Subscript &subscript : index.subscripts)
    subscripts.push_back(
        {subscript.isSlice, part(subscript.start), part(subscript.stop), part(subscript.step)});
  return subscripts;
}

Object Evaluator::visit(const ast::Index &node) {
  Object base = evaluate(node.base);
  return readSubscripts(e, base, evaluateSubscripts(node));
}

static bool isCallOf(const ast::Expr *expr, StringRef name) {
  const auto *call = expr->as<ast::Call>();
  const auto *callee = call ? call->callee->as<ast::Reference>() : nullptr;
  return callee && callee->name == name;
}

Object Evaluator::visit(const ast::Block &node) {
  SaveAndRestore inner(scope);
  Object last;
  Faults faults;
  for (const ast::Expr *statement : node.statements) {
    last = attempt(statement, faults).value_or(Object());
    if (statement == node.statements.back() || last.isUnit())
      continue;
    // A call may be made for its effects, but nothing else that is dropped was meant to be.
    bool mayAct = (statement->as<ast::Call>() || statement->as<ast::If>()) && last.isData();
    if (isCallOf(statement, "require") && !findBinding("require") &&
        !program.find("require", e.position.file))
      faults.add({statement->position,
                  "'require' guards the value that it returns, which is dropped here; write "
                  "let x = require(x, ...)",
                  {}});
    if (!mayAct && warned.insert(statement).second)
      mlir::emitWarning(e.locate(statement->position), "this value is not used");
  }
  faults.raise();
  return last;
}

void Evaluator::bindPattern(const ast::Pattern &pattern, const Object &value, bool isVariable) {
  SaveAndRestore at(e.position, pattern.name.position);
  StringRef name = pattern.name.text;
  if (!name.empty()) {
    bool needsType = isVariable && !value.is(Kind::Dataset);
    return bind(name, needsType ? materialize(e, value, phrase("the 'var' '", name, "'")) : value,
                isVariable);
  }
  if (!value.is(Kind::Tuple) && !value.is(Kind::List) && !value.isTensor())
    e.fail("only a tuple, a list or a tensor can be taken apart, but this is ", describe(value));
  SmallVector<Object> rows =
      getRows(e, value, "the value that is taken apart", pattern.members.size());
  for (auto [member, row] : llvm::zip(pattern.members, rows))
    bindPattern(member, row, isVariable);
}

Object Evaluator::visit(const ast::Let &node) {
  Object value = evaluate(node.value);
  if (node.type) {
    SaveAndRestore at(e.position, node.value->position);
    value = coerce(e, value, evaluateType(node.type, "what follows ':'"), "the value");
  }
  bindPattern(node.pattern, value, node.isVariable);
  return {};
}

/// The value that `read` gives, with the part at `path` updated.
Object Evaluator::assignPath(function_ref<Object()> read, ArrayRef<const ast::Expr *> path,
                             Update update) {
  if (path.empty())
    return update(read);
  Object base = read();
  SaveAndRestore at(e.position, path.front()->position);
  auto updatePart = [&](function_ref<Object()> readPart) {
    return assignPath(readPart, path.drop_front(), update);
  };
  if (const auto *member = path.front()->as<ast::Member>())
    return updateMember(e, base, findMember(e, base, member->name), updatePart);
  return updateSubscripts(e, base, evaluateSubscripts(*path.front()->as<ast::Index>()), updatePart);
}

Object Evaluator::visit(const ast::Assign &node) {
  StringRef name = node.variable->as<ast::Reference>()->name;
  Object value = evaluate(node.value);
  Object old = evaluate(node.variable);
  Binding *binding = findBinding(name);
  if (!binding || binding->variableOf == 0)
    fail(node.variable->position, "cannot assign to '", name, "'; only a 'var' can change");
  if (binding->variableOf != currentCall)
    fail(node.variable->position, "a lambda cannot assign to the outer 'var' '", name, "'");

  Object updated = assignPath([&] { return old; }, node.path,
                              [&](function_ref<Object()> read) {
                                return node.op ? applyBinary(e, *node.op, read(), value) : value;
                              });
  std::string what = phrase("the new value of '", name, "'");
  if (!old.is(Kind::Dataset))
    updated = coerce(e, updated, getTypeOf(e, old), what);
  else if (!updated.is(Kind::Dataset))
    e.fail(what, " must be a dataset, but is ", describe(updated));
  binding->value = updated;
  return {};
}

} // namespace pipec::frontend
