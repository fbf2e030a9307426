// Checks a program by evaluating it: what is known is computed, and the rest becomes IR.

#ifndef PIPEC_FRONTEND_SEMANTICS_EVALUATOR_H
#define PIPEC_FRONTEND_SEMANTICS_EVALUATOR_H

#include "Semantics/Access.h"
#include "Semantics/Emitter.h"
#include "Syntax/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"

#include <map>

namespace pipec::frontend {

/// A local name. A scope is its innermost binding.
struct Binding {
  StringRef name;
  Object value;
  Binding *outer = nullptr;
  int variableOf = 0; ///< For a `var`, the number of the call in which it was declared.
  mlir::Operation *stage = nullptr; ///< The stage in whose body it was declared, if any.
  bool isFaulty = false;            ///< An error has left it with no value.
};

struct Argument {
  StringRef name; ///< Empty if it is positional.
  Object value;
  Position position;
  bool isReceiver = false; ///< The dataset before a method's dot.
};

class Evaluator {
public:
  Evaluator(const Program &program, mlir::ModuleOp module)
      : program(program), module(module), e(*module.getContext()) {}

  /// Checks every item that can be checked, and builds the main file's pipelines.
  void run(Faults &faults);

  Emitter &getEmitter() { return e; }
  Object call(const Object &callee, ArrayRef<Argument> arguments);
  /// Calls a function on an element, which several parameters take apart.
  Object callOnElement(const Object &callee, const Object &element);

private:
  /// An fn, built for one signature.
  struct Specialization {
    mlir::func::FuncOp function; ///< Null if the fn must be evaluated in place.
    Type result;
    int64_t sites = 0;
    int64_t work = 0;
    int levels = 0; ///< How deeply its regions nest.
    bool takesKey = false;
    bool hasGenerics = false;
  };
  struct Branch;
  class Variables;

  // Evaluator.cpp
  Object evaluate(const ast::Expr *expr);
  void account(const Object &result);
  Type evaluateType(const ast::Expr *expr, StringRef what);
  SmallVector<Subscript> evaluateSubscripts(const ast::Index &index);
  Object evaluateMembers(Object::Kind kind, ArrayRef<const ast::Expr *> items);
  Object addDefault(const Object &type, const ast::Field &field);
  Object evaluateConstant(const ast::Item &item);
  Binding *findBinding(StringRef name);
  void bind(StringRef name, const Object &value, bool isVariable = false);
  void bindPattern(const ast::Pattern &pattern, const Object &value, bool isVariable);
  Object assignPath(function_ref<Object()> read, ArrayRef<const ast::Expr *> path, Update update);
  Object visit(const ast::Integer &node) { return Object::ofInteger(node.value); }
  Object visit(const ast::Float &node) { return Object::ofFloat(node.value); }
  Object visit(const ast::Boolean &node) { return Object::ofBoolean(node.value); }
  Object visit(const ast::Text &node) { return Object::ofText(node.value); }
  Object visit(const ast::Unknown &) { return Object::unknown(); }
  Object visit(const ast::List &node) { return evaluateMembers(Object::Kind::List, node.items); }
  Object visit(const ast::Tuple &node) { return evaluateMembers(Object::Kind::Tuple, node.items); }
  Object visit(const ast::Lambda &node) {
    return Object::ofFunction({.lambda = &node, .scope = scope});
  }
  Object visit(const ast::Reference &node);
  Object visit(const ast::Record &node);
  Object visit(const ast::Unary &node);
  Object visit(const ast::Binary &node);
  Object visit(const ast::Member &node);
  Object visit(const ast::Index &node);
  Object visit(const ast::Block &node);
  Object visit(const ast::Let &node);
  Object visit(const ast::Assign &node);

  // ControlFlow.cpp
  Term evaluateCondition(const ast::Expr *expr);
  void evaluateBranch(Branch &branch, Variables &variables, function_ref<Object()> body);
  Object mergeBranches(Term condition, Branch &then, Branch &otherwise, Variables &variables);
  void buildWhile(Variables &variables, function_ref<Term(Term count)> condition,
                  function_ref<void(Term count)> body);
  Object visit(const ast::If &node);
  Object visit(const ast::Logical &node);
  Object visit(const ast::For &node);
  Object visit(const ast::While &node);

  // Calls.cpp
  Object visit(const ast::Call &node);
  ArrayRef<ast::Parameter> getParameters(const Callee &callee);
  SmallVector<Argument> bindParameters(StringRef callee, ArrayRef<ast::Parameter> parameters,
                                       ArrayRef<Argument> arguments);
  Object callItem(const ast::Item &item, ArrayRef<Argument> arguments);
  Object callExtern(const ast::Item &item, ArrayRef<Argument> arguments);
  Object evaluateBody(const ast::Item &item);
  Specialization specialize(const ast::Item &item, ArrayRef<Argument> arguments);

  // Gradients.cpp
  Object callGradient(Callee callee, ArrayRef<Argument> arguments);

  // Recovery.cpp
  std::optional<Object> attempt(const ast::Expr *expr, Faults &faults);
  void attempt(const ast::Item &item, Faults &faults);
  void chargeRecovery(int64_t cost, Faults &faults);
  void bindFaulty(const ast::Pattern &pattern);

  // Items.cpp
  void checkItem(const ast::Item &item);
  void buildPipeline(const ast::Item &item);

  const Program &program;
  mlir::ModuleOp module;
  Emitter e;
  std::deque<Binding> bindings;
  Binding *scope = nullptr;
  int calls = 1;
  int currentCall = 1;
  int depth = 0;
  int64_t reusedWork = 0; ///< The part of the emitter's that specialisations have spared.
  llvm::SetVector<const ast::Item *> active; ///< The items that are being evaluated.
  llvm::DenseMap<const ast::Item *, Object> constants;
  std::map<std::pair<const ast::Item *, std::string>, Specialization> specializations;
  llvm::DenseMap<const ast::Item *, int> versions; ///< How many functions each fn has become.
  llvm::DenseSet<const ast::Expr *> warned;
  llvm::DenseSet<const ast::Item *> faultyItems;
  int64_t recoveryWork = 0;
  ast::Arena signatureArena;
  std::map<const Builtin *, std::vector<ast::Parameter>> signatures;
};

/// Marks an item as being evaluated, which refuses recursion.
class Activation {
public:
  Activation(Emitter &e, llvm::SetVector<const ast::Item *> &active, const ast::Item &item);
  ~Activation() { active.pop_back(); }
  Activation(const Activation &) = delete;
  Activation &operator=(const Activation &) = delete;

private:
  llvm::SetVector<const ast::Item *> &active;
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_EVALUATOR_H
