// Walks the syntax tree.

#include "Syntax/Ast.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace pipec::frontend::ast {
namespace {

/// Appends the expressions that a node holds, of which some may be null.
struct Children {
  void operator()(const Integer &) {}
  void operator()(const Float &) {}
  void operator()(const Boolean &) {}
  void operator()(const Text &) {}
  void operator()(const Unknown &) {}
  void operator()(const Reference &) {}
  void operator()(const List &node) { llvm::append_range(all, node.items); }
  void operator()(const Tuple &node) { llvm::append_range(all, node.items); }
  void operator()(const Block &node) { llvm::append_range(all, node.statements); }
  void operator()(const Unary &node) { all.push_back(node.operand); }
  void operator()(const Binary &node) { all.append({node.lhs, node.rhs}); }
  void operator()(const Logical &node) { all.append({node.lhs, node.rhs}); }
  void operator()(const Member &node) { all.push_back(node.base); }
  void operator()(const If &node) { all.append({node.condition, node.then, node.otherwise}); }
  void operator()(const For &node) { all.append({node.start, node.stop, node.body}); }
  void operator()(const While &node) { all.append({node.condition, node.body}); }
  void operator()(const Let &node) { all.append({node.type, node.value}); }
  void operator()(const Assign &node) {
    all.append({node.path.empty() ? node.variable : node.path.back(), node.value});
  }
  void operator()(const Record &node) {
    for (const Field &field : node.fields)
      all.append({field.value, field.fallback});
  }
  void operator()(const Index &node) {
    all.push_back(node.base);
    for (const Subscript &subscript : node.subscripts)
      all.append({subscript.start, subscript.stop, subscript.step});
  }
  void operator()(const Call &node) {
    all.push_back(node.callee);
    for (const Argument &argument : node.arguments)
      all.push_back(argument.value);
  }
  void operator()(const Lambda &node) {
    for (const Parameter &parameter : node.parameters)
      all.append({parameter.type, parameter.fallback});
    all.push_back(node.body);
  }

  llvm::SmallVectorImpl<const Expr *> &all;
};

} // namespace

void walk(const Expr *root, llvm::function_ref<bool(const Expr &)> visit) {
  llvm::SmallVector<const Expr *> pending{root};
  while (!pending.empty()) {
    const Expr *expr = pending.pop_back_val();
    if (!expr || !visit(*expr))
      continue;
    size_t waiting = pending.size();
    std::visit(Children{pending}, expr->node);
    std::reverse(pending.begin() + waiting, pending.end());
  }
}

} // namespace pipec::frontend::ast
