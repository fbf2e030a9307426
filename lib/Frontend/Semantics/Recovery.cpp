// Goes on checking after an error. What the error has left without a value is marked as faulty,
// and whatever uses that fails in silence.

#include "Semantics/Evaluator.h"

namespace pipec::frontend {

/// The value of `expr`, unless it fails. Its errors then join `faults`, which the caller must raise
/// before it builds on anything that it has evaluated.
std::optional<Object> Evaluator::attempt(const ast::Expr *expr, Faults &faults) {
  Draws before = e.draws;
  Object result;
  if (faults.attempt([&] { result = evaluate(expr); }))
    return result;
  // All of the library's errors fall on the user's one call.
  if (program.isInLibrary(expr->position.file))
    faults.raise();

  // The key and the variables may be values of a region that is gone.
  e.draws = before;
  int64_t visited = 0;
  ast::walk(expr, [&](const ast::Expr &part) {
    ++visited;
    const auto *assign = part.as<ast::Assign>();
    Binding *binding = assign ? findBinding(assign->variable->as<ast::Reference>()->name) : nullptr;
    if (binding && binding->variableOf == currentCall) {
      binding->value = {};
      binding->isFaulty = true;
    }
    return true;
  });
  if (const auto *let = expr->as<ast::Let>())
    bindFaulty(let->pattern);
  chargeRecovery(visited, faults);
  return std::nullopt;
}

void Evaluator::attempt(const ast::Item &item, Faults &faults) {
  bool isPipeline = item.kind == ast::Item::Kind::Pipeline;
  if (item.isBroken || faults.attempt([&] { isPipeline ? buildPipeline(item) : checkItem(item); }))
    return;
  faultyItems.insert(&item);
  chargeRecovery(0, faults);
}

/// Functions that call a faulty one twice would otherwise meet its error 2^n times.
void Evaluator::chargeRecovery(int64_t cost, Faults &faults) {
  constexpr int64_t kCostOfThrow = 1000, kMostWork = 4000000;
  // A suggestion looks at the name of each item.
  recoveryWork += cost + kCostOfThrow + std::ssize(program.getItems());
  if (recoveryWork > kMostWork)
    faults.giveUp();
}

void Evaluator::bindFaulty(const ast::Pattern &pattern) {
  for (const ast::Pattern &member : pattern.members)
    bindFaulty(member);
  if (pattern.name.text.empty())
    return;
  bind(pattern.name.text, {});
  scope->isFaulty = true;
}

} // namespace pipec::frontend
