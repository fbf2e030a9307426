// Follows stages toward their sources.

#include "Semantics/Upstream.h"

#include "Fault.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace pipec::frontend {

static Position getPosition(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return {place.getFilename().getValue(), place.getLine(), place.getColumn()};
}

/// An op of one of these kinds in `root` or in what it calls. With `followsOperands`, also in all
/// that it is computed from.
template <typename... Ops>
static Operation *findOp(Operation *root, const SymbolTable &symbols, bool followsOperands) {
  llvm::SetVector<Operation *> pending;
  pending.insert(root);
  Operation *found = nullptr;
  for (size_t next = 0; next < pending.size() && !found; ++next) {
    pending[next]->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!followsOperands && op != root && isa<StageOpInterface>(op))
        return WalkResult::skip();
      if (!found && isa<Ops...>(op))
        found = op;
      if (auto call = dyn_cast<func::CallOp>(op))
        pending.insert(symbols.lookup(call.getCallee()));
      for (Value operand : followsOperands ? op->getOperands() : ValueRange())
        if (Operation *producer = operand.getDefiningOp())
          pending.insert(producer);
      return WalkResult::advance();
    });
  }
  return found;
}

/// A stage that regroups elements between a `distribute` and the body of `user`, or null.
static Operation *findRegrouping(Operation *user) {
  llvm::SetVector<std::pair<Operation *, Operation *>> pending;
  pending.insert({user->getOperand(0).getDefiningOp(), nullptr});
  for (size_t next = 0; next < pending.size(); ++next) {
    auto [stage, regrouping] = pending[next];
    if (isa<DistributeOp>(stage) && regrouping)
      return regrouping;
    if (!regrouping && cast<StageOpInterface>(stage).getGrouping() != Grouping::None)
      regrouping = stage;
    SmallVector<Operation *> feeders = getFeeders(stage);
    if (feeders.empty() && isa<StageOpInterface>(stage->getParentOp()))
      feeders.push_back(stage->getParentOp()->getOperand(0).getDefiningOp());
    for (Operation *feeder : feeders)
      pending.insert({feeder, regrouping});
  }
  return nullptr;
}

static void checkPadding(Operation *stage, const SymbolTable &symbols) {
  Operation *question = findOp<IsPaddingOp>(stage, symbols, /*followsOperands=*/false);
  Operation *regrouping = question ? findRegrouping(stage) : nullptr;
  if (!regrouping)
    return;
  StringRef name = regrouping->getName().stripDialect();
  throw Faults({getPosition(question),
                phrase("'is_padding' asks about one element of 'distribute', but '", name,
                       "' has regrouped them; ask before it, and keep the answer in a field"),
                {{getPosition(regrouping), phrase("the '", name, "' is here")}}});
}

static void checkVersion(CacheOp cache, const SymbolTable &symbols) {
  auto version = cache.getDisk().back().getDefiningOp<StringOp>();
  if (!version || !version.getValue().empty())
    return;
  if (Operation *user = findOp<ExternCallOp, ExternSourceOp>(cache.getInput().getDefiningOp(),
                                                             symbols, /*followsOperands=*/true))
    throw Faults(
        {getPosition(cache),
         "a cache on disk cannot see when an extern changes, so it needs a 'version', as in "
         "cache(directory, version = \"1\")",
         {{getPosition(user), "the extern is used here"}}});
  if (findOp<FetchOp>(cache.getInput().getDefiningOp(), symbols, /*followsOperands=*/true))
    emitWarning(cache.getLoc(), "this cache assumes that the files which 'read_file' reads never "
                                "change; give it a 'version', and raise that when they do");
}

void checkUpstream(ModuleOp module) {
  SymbolTable symbols(module);
  SmallVector<Operation *> stages;
  module.walk([&](StageOpInterface stage) { stages.push_back(stage); });
  Faults faults;
  for (Operation *stage : stages) {
    faults.attempt([&] { checkPadding(stage, symbols); });
    if (auto cache = dyn_cast<CacheOp>(stage); cache && !cache.getDisk().empty())
      faults.attempt([&] { checkVersion(cache, symbols); });
  }
  faults.raise();
}

} // namespace pipec::frontend
