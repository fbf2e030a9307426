// Branches and loops. The `var`s that they assign to become their results.

#include "Semantics/Arithmetic.h"
#include "Semantics/Conversions.h"
#include "Semantics/Evaluator.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace pipec::frontend {

using llvm::SaveAndRestore;
using Kind = Object::Kind;

/// The `var`s in scope that a branch or a loop may change.
class Evaluator::Variables {
public:
  Variables(Evaluator &evaluator, ArrayRef<StringRef> names) : e(evaluator.e) {
    for (StringRef name : names)
      if (Binding *binding = evaluator.findBinding(name);
          binding && binding->variableOf == evaluator.currentCall)
        bindings.push_back(binding);
  }

  SmallVector<Object> get() const {
    return llvm::map_to_vector(bindings, [](Binding *binding) { return binding->value; });
  }
  void set(ArrayRef<Object> values) {
    for (auto [binding, value] : llvm::zip(bindings, values))
      binding->value = value;
  }

  SmallVector<Value> getFields() const {
    SmallVector<Value> fields;
    for (Binding *binding : bindings) {
      if (binding->value.is(Kind::Dataset))
        e.fail("the dataset '", binding->name,
               "' cannot change in a loop, or in an 'if' whose condition is not a constant");
      binding->value.flatten(fields);
    }
    return fields;
  }
  void setFields(ValueRange fields) {
    for (Binding *binding : bindings)
      binding->value = Object::unflatten(getTypeOf(e, binding->value), fields);
  }

private:
  Emitter &e;
  SmallVector<Binding *> bindings;
};

/// One side of a choice, built apart so that both are known before either is placed.
struct Evaluator::Branch {
  Branch(Term condition, bool takenIf) {
    std::optional<int64_t> constant = condition.getConstant();
    isConstant = constant.has_value();
    isTaken = isConstant && (*constant != 0) == takenIf;
  }

  bool isConstant;
  bool isTaken;
  Block block;
  Object result;
  SmallVector<Object> variables;
};

Term Evaluator::evaluateCondition(const ast::Expr *expr) {
  SaveAndRestore at(e.position, expr->position);
  Object condition = evaluate(expr);
  if (condition.isTensor() && isBool(condition.getScalarType()))
    e.fail("the condition must be bool, but is ", describe(condition),
           "; where(...) chooses for each scalar");
  return e.term(coerce(e, condition, e.builder.getI1Type(), "the condition"));
}

void Evaluator::evaluateBranch(Branch &branch, Variables &variables, function_ref<Object()> body) {
  Inside inside(e, branch.block, branch.isConstant && e.allowsDatasets);
  SaveAndRestore unreachable(e.isUnreachable,
                             e.isUnreachable || (branch.isConstant && !branch.isTaken));
  SmallVector<Object> before = variables.get();
  branch.result = body();
  branch.variables = variables.get();
  variables.set(before);
}

Object Evaluator::mergeBranches(Term condition, Branch &then, Branch &otherwise,
                                Variables &variables) {
  Type type = joinTypes(e, then.result, otherwise.result);
  if (!type && (then.result.isData() || otherwise.result.isData()))
    e.fail("the branches must have one type, but are ", describe(then.result), " and ",
           describe(otherwise.result));
  if (then.isConstant) {
    Branch &taken = then.isTaken ? then : otherwise;
    e.splice(taken.block);
    variables.set(taken.variables);
    bool areLiterals = then.result.isStatic() && otherwise.result.isStatic();
    if (type && areLiterals && taken.result.is(Kind::Integer) && isFloat(type))
      return Object::ofFloat(taken.result.getFloat());
    return !type || areLiterals ? taken.result : coerce(e, taken.result, type, "the value");
  }
  if (!type)
    e.fail("only a constant condition can choose ", describe(then.result));

  SmallVector<Type> types;
  for (Branch *branch : {&then, &otherwise}) {
    Inside inside(e, branch->block);
    SmallVector<Value> fields;
    coerce(e, branch->result, type, "the value").flatten(fields);
    variables.set(branch->variables);
    fields.append(variables.getFields());
    types = llvm::to_vector(e.create<scf::YieldOp>(fields).getOperandTypes());
  }
  auto choice = e.create<scf::IfOp>(types, condition, /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [block, branch] :
       {std::pair{choice.thenBlock(), &then}, {choice.elseBlock(), &otherwise}}) {
    Inside inside(e, *block);
    e.splice(branch->block);
  }
  ValueRange fields = choice.getResults();
  Object result = Object::unflatten(type, fields);
  variables.setFields(fields);
  return result;
}

Object Evaluator::visit(const ast::If &node) {
  Term condition = evaluateCondition(node.condition);
  Variables variables(*this, node.assigned);
  Branch then(condition, true);
  Branch otherwise(condition, false);
  Faults faults;
  evaluateBranch(then, variables, [&] {
    Object result = attempt(node.then, faults).value_or(Object());
    if (!node.otherwise && !result.isUnit())
      e.fail("this 'if' has a value, ", describe(result), ", so it needs an 'else'");
    return result;
  });
  evaluateBranch(otherwise, variables, [&] {
    return node.otherwise ? attempt(node.otherwise, faults).value_or(Object()) : Object();
  });
  faults.raise();
  return mergeBranches(condition, then, otherwise, variables);
}

/// A scalar on the left decides whether the right is evaluated, unless that is a tensor.
Object Evaluator::visit(const ast::Logical &node) {
  Object lhs = evaluate(node.lhs);
  if (!lhs.is(Kind::Boolean) && !(lhs.is(Kind::Value) && isBool(lhs.getType())))
    return applyBinary(e, node.op, lhs, evaluate(node.rhs));

  bool isAnd = node.op == Operator::And;
  Term condition = e.term(materialize(e, lhs, "the operand"));
  Variables variables(*this, node.assigned);
  Branch onward(condition, isAnd);
  Branch decided(condition, !isAnd);
  evaluateBranch(onward, variables, [&] { return evaluate(node.rhs); });
  const Object &rhs = onward.result;
  if (!rhs.is(Kind::Boolean) && !(rhs.is(Kind::Value) && isBool(rhs.getType()))) {
    e.splice(onward.block);
    variables.set(onward.variables);
    return applyBinary(e, node.op, lhs, rhs);
  }
  evaluateBranch(decided, variables, [&] { return Object::ofBoolean(!isAnd); });
  return isAnd ? mergeBranches(condition, onward, decided, variables)
               : mergeBranches(condition, decided, onward, variables);
}

static bool hasUnknownExtent(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

Object Evaluator::visit(const ast::For &node) {
  Object first = evaluate(node.start);
  Object last = evaluate(node.stop);
  Term start = toI64(e, first, "the start of the range");
  Term stop = toI64(e, last, "the end of the range");
  Type type = getCommonScalarType(e, {first, last});
  unify(e, {first, last}, "the end of the range");

  auto evaluatePass = [&](Term counter) {
    SaveAndRestore inner(scope);
    bind(node.counter.text, castTo(e, e.toObject(counter), type));
    evaluate(node.body);
  };

  // MLIR takes a tensor that scf.for carries to keep its shape, but a `?` may change.
  Variables variables(*this, node.assigned);
  SmallVector<Value> initial = variables.getFields();
  if (llvm::any_of(ValueRange(initial).getTypes(), hasUnknownExtent)) {
    buildWhile(
        variables, [&](Term count) { return start + count < stop; },
        [&](Term count) { evaluatePass(start + count); });
    return {};
  }

  auto loop = e.create<scf::ForOp>(start, stop, e.i64(1), initial);
  loop.getBody()->clear();
  Inside inside(e, *loop.getBody());
  LoopDraws draws(e);
  Term counter = e.term(loop.getInductionVar());
  draws.enter(counter - start);
  variables.setFields(loop.getRegionIterArgs());
  evaluatePass(counter);
  e.create<scf::YieldOp>(variables.getFields());
  draws.finish();
  variables.setFields(loop.getResults());
  return {};
}

Object Evaluator::visit(const ast::While &node) {
  Variables variables(*this, node.assigned);
  buildWhile(
      variables, [&](Term) { return evaluateCondition(node.condition); },
      [&](Term) { evaluate(node.body); });
  return {};
}

/// Each pass evaluates the condition and then the body. Its number is carried last.
void Evaluator::buildWhile(Variables &variables, function_ref<Term(Term count)> condition,
                           function_ref<void(Term count)> body) {
  auto getState = [&](Term count) {
    SmallVector<Value> state = variables.getFields();
    state.push_back(count);
    return state;
  };
  SmallVector<Value> initial = getState(e.i64(0));
  auto loop = e.create<scf::WhileOp>(TypeRange(ValueRange(initial)), initial);
  LoopDraws draws(e);
  for (Region &region : loop->getRegions()) {
    Block &block = region.emplaceBlock();
    block.addArguments(loop.getResultTypes(),
                       SmallVector<Location>(initial.size(), e.getLocation()));
    Inside inside(e, block);
    Term count = e.term(block.getArguments().back());
    draws.enter(count);
    variables.setFields(block.getArguments());
    if (&region == &loop.getBefore()) {
      Term continues = condition(count);
      e.create<scf::ConditionOp>(continues, getState(count));
    } else {
      body(count);
      e.create<scf::YieldOp>(getState(count + 1));
    }
  }
  draws.finish();
  variables.setFields(loop.getResults());
}

} // namespace pipec::frontend
