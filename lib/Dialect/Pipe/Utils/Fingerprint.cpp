// A hash of what computes a dataset.

#include "pipec/Dialect/Pipe/Utils/Fingerprint.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
using namespace pipec;

static Value skipTransparent(Value value) {
  while (isa_and_present<CacheOp, PrefetchOp, ToDeviceOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

namespace {

/// Writes out the graph behind a value, and numbers each value when it first meets it.
class GraphWriter {
public:
  explicit GraphWriter(Fingerprint &result) : result(result) {}

  std::string write(Value root) {
    mention(root);
    // Each value is described once, in the order of first mention.
    size_t described = 0;
    while (described < values.size())
      describe(values[described++]);
    return text;
  }

private:
  void mention(Value value) {
    value = skipTransparent(value);
    auto [entry, isNew] = numbers.try_emplace(value, values.size());
    if (isNew)
      values.push_back(value);
    out << '%' << entry->second;
  }

  void describe(Value value) {
    out << '\n' << value.getType() << '=';
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument) {
      out << cast<OpResult>(value).getResultNumber();
      return describe(value.getDefiningOp());
    }
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto pipeline = dyn_cast<PipelineOp>(owner)) {
      result.parameters.push_back(argument.getArgNumber());
      out << cast<ParameterAttr>(pipeline.getParameters()[argument.getArgNumber()]).getName();
      return;
    }
    out << "argument" << argument.getOwner()->getParent()->getRegionNumber() << '.'
        << argument.getArgNumber();
    // A dataset inside a nested block is made from the block's input, and not from its result.
    auto stage = dyn_cast<StageOpInterface>(owner);
    if (stage || owner->getNumResults() > 0)
      mention(stage ? owner->getOperand(0) : owner->getResult(0));
  }

  static Attribute withoutLocation(Attribute attribute) {
    auto options = dyn_cast<DictionaryAttr>(attribute);
    if (!options)
      return attribute;
    NamedAttrList rest(options);
    rest.erase(kLocationOption);
    return rest.getDictionary(options.getContext());
  }

  void describe(Operation *op) {
    out << op->getName();
    if (OpOperand *path = getLoadedPath(op))
      result.loadedPaths.push_back(path->get());
    for (NamedAttribute attribute : op->getAttrDictionary())
      if (attribute.getName() != "parallel")
        out << ' ' << attribute.getName().getValue() << withoutLocation(attribute.getValue());
    for (Value operand : op->getOperands())
      mention(operand);
    for (Region &region : op->getRegions()) {
      out << '{';
      for (Operation &inner : region.getOps())
        if (inner.hasTrait<OpTrait::IsTerminator>() || !isMemoryEffectFree(&inner))
          describe(&inner);
      out << '}';
    }
    // Identities inside a nested block include those of its input.
    auto stage = dyn_cast<StageOpInterface>(op);
    if (auto outer = op->getParentOfType<StageOpInterface>(); stage && outer)
      mention(outer->getOperand(0));
  }

  Fingerprint &result;
  std::string text;
  llvm::raw_string_ostream out{text};
  SmallVector<Value> values;
  DenseMap<Value, size_t> numbers;
};

} // namespace

OpOperand *pipec::getLoadedPath(Operation *op) {
  auto call = dyn_cast<TextOp>(op);
  auto number = call ? call.getOptions().getAs<IntegerAttr>("loads") : nullptr;
  bool isOperand = number && number.getValue().ult(op->getNumOperands());
  return isOperand ? &op->getOpOperand(number.getInt()) : nullptr;
}

Fingerprint::Fingerprint(Value dataset) {
  llvm::BLAKE3 hasher;
  hasher.update(GraphWriter(*this).write(dataset));
  hash = llvm::toHex(hasher.final<16>(), /*LowerCase=*/true);
  llvm::sort(parameters);
}
