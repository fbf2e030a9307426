// Chooses where to cut a map's body so that a cache can stand between the parts.

#include "CacheSplit.h"

#include "Crossing.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace pipec;

static bool isBulky(Value value) { return isa<TensorType, StringType>(value.getType()); }

CacheSplit::CacheSplit(MapOp map) : map(map), body(*map.getBody()) {
  auto isRandom = [&](Value value) {
    return value == body.getArgument(0) || random.contains(value.getDefiningOp());
  };
  Values needed;
  for (Operation &op : body) {
    SmallVector<Value> operands = getLocalOperands(&op);
    if (!isa<YieldOp>(op) && llvm::none_of(operands, isRandom))
      continue;
    random.insert(&op);
    needed.insert_range(llvm::make_filter_range(operands, std::not_fn(isRandom)));
  }
  tail = random;
  // Tensors first, so that a scalar such as an extent can be had again from one of them.
  for (Value value : needed)
    if (isBulky(value))
      cached.insert_range(findSmallestSources(value));
  for (Value value : needed)
    provide(value);
}

/// The smallest set of tensors and strings from which cheap ops lead to `value`. A tie goes to the
/// later value, which saves more work.
const CacheSplit::Values &CacheSplit::findSmallestSources(Value value) {
  if (auto found = smallestSources.find(value); found != smallestSources.end())
    return found->second;

  Values sources;
  Operation *op = value.getDefiningOp();
  bool keep = !op || getCostClass(op) >= CostClass::Heavy;
  if (!keep) {
    for (Value operand : getLocalOperands(op))
      if (isBulky(operand))
        sources.insert_range(findSmallestSources(operand));
    double bytes = 0;
    for (Value source : sources)
      bytes += estimateBytes(source.getType());
    // A slice is no larger than its source, whatever the estimate of a `?` says.
    auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
    keep =
        estimateBytes(value.getType()) <= bytes || (slice && sources.contains(slice.getSource()));
  }
  return smallestSources[value] = keep ? Values(&value, &value + 1) : std::move(sources);
}

/// Whether the tail can have `value` with nothing more cached than scalars that a tensor needs.
bool CacheSplit::canRecompute(Value value) {
  if (cached.contains(value))
    return true;
  if (isBulky(value))
    return llvm::all_of(findSmallestSources(value), [&](Value v) { return cached.contains(v); });
  if (auto found = recomputable.find(value); found != recomputable.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  bool result = op && getCostClass(op) == CostClass::Scalar &&
                llvm::all_of(getLocalOperands(op), [&](Value v) { return canRecompute(v); });
  return recomputable[value] = result;
}

void CacheSplit::provide(Value value) {
  if (!canRecompute(value))
    cached.insert(value);
  else if (Operation *op = value.getDefiningOp(); !cached.contains(value) && tail.insert(op).second)
    for (Value operand : getLocalOperands(op))
      provide(operand);
}

bool CacheSplit::hasHead() const { return llvm::any_of(cached, llvm::IsaPred<OpResult>); }

bool CacheSplit::hasTail() const { return tail.size() > 1; }

MapOp CacheSplit::apply() {
  OpBuilder builder(map);
  SmallVector<Type> fields = llvm::map_to_vector(cached, [&](Value v) { return getFieldType(v); });
  Type element = fields.size() == 1 ? fields.front() : builder.getTupleType(fields);
  auto head = MapOp::create(builder, map.getLoc(), map.getInput(), element);

  // The head starts as all that is not random, and loses what it does not need.
  IRMapping mapping;
  mapping.map(body.getArguments(), head.getBody()->getArguments());
  builder.setInsertionPointToEnd(head.getBody());
  for (Operation &op : body.without_terminator())
    if (!random.contains(&op))
      builder.clone(op, mapping);
  SmallVector<Value> results;
  for (auto [value, field] : llvm::zip(cached, fields))
    results.push_back(convertCrossing(builder, mapping.lookup(value), getSignless(field)));
  YieldOp::create(builder, map.getLoc(), results);
  eraseDeadOps(*head.getBody());

  unsigned oldFields = getFieldArguments(body).size();
  builder.setInsertionPointToStart(&body);
  for (auto [value, field] : llvm::zip(cached.takeVector(), fields)) {
    Value argument = body.addArgument(getSignless(field), value.getLoc());
    value.replaceAllUsesWith(convertCrossing(builder, argument, value.getType()));
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (!tail.contains(&op) && op.use_empty())
      op.erase();
  body.eraseArguments(1, oldFields);
  map.getInputMutable().assign(head);
  return head;
}
