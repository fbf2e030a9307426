// Moves maps below the stages that pick, reorder or hold elements.
//
//   map(decode_image).skip(n).shuffle(k)   =>   skip(n).shuffle(k).map(decode_image)
//
// Legal for a map without effects, since such a stage looks at no value and keeps identities, and
// so keys. Below a stage that picks, the map works only on what is delivered. A stage that holds
// elements should hold them where they are smallest, so a map that shrinks them stays above it.

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

namespace pipec {
#define GEN_PASS_DEF_SINKMAPSPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// The bytes of the map's output over those of its input, roughly.
double estimateGrowth(MapOp map) {
  double before = 0, after = 0;
  auto bytesOf = [](Value field) {
    // A string that is read as a tensor is as large as that tensor.
    for (Operation *user : field.getUsers())
      if (auto raw = dyn_cast<DecodeRawOp>(user))
        return estimateBytes(raw.getType());
    return estimateBytes(field.getType());
  };
  for (Value field : getFieldArguments(*map.getBody()))
    before += bytesOf(field);
  for (Value field : map.getBody()->getTerminator()->getOperands())
    after += bytesOf(field);
  return after / std::max(before, 1.0);
}

struct SinkMapsPass : pipec::impl::SinkMapsPassBase<SinkMapsPass> {
  void runOnOperation() override {
    for (StageOpInterface stage : collect<StageOpInterface>(getOperation())) {
      if (stage.onlyMoves())
        while (sinkPast(stage))
          ;
      else if (stage.holdsElements() && stage.getNestedBody())
        while (sinkOutOf(stage))
          ;
    }
  }

  /// Whether `map` may and should go below `stage`. Says why, if not.
  bool shouldSink(MapOp map, StageOpInterface stage) {
    auto refuse = [&](const Twine &why) {
      remarks().refused(map.getLoc(), "stays above the " + describe(stage) + ": " + why);
      return false;
    };
    if (Operation *effect = findEffect(*map.getBody()))
      return refuse(describe(effect) + " has effects");
    if (isa<DistributeOp>(stage) && asksIfPadding(map))
      return refuse("it asks whether its element is padding");
    if (!stage.holdsElements())
      return true;
    // With nothing to save, only a shuffle is worth crossing: the map may then join a batch.
    double growth = estimateGrowth(map);
    if (growth < 1 || (growth == 1 && !isa<ShuffleOp>(stage)))
      return refuse("it does not make elements larger");
    return true;
  }

  bool sinkPast(StageOpInterface stage) {
    OpOperand &input = stage->getOpOperand(0);
    auto map = input.get().getDefiningOp<MapOp>();
    if (!map || !shouldSink(map, stage))
      return false;
    map = cast<MapOp>(unshareProducer(input));
    moveBelow(map, stage);
    report(map, stage);
    return true;
  }

  /// Takes the last map out of a nested dataset.
  bool sinkOutOf(StageOpInterface stage) {
    Block *nested = stage.getNestedBody();
    OpOperand &output = nested->getTerminator()->getOpOperand(0);
    auto map = output.get().getDefiningOp<MapOp>();
    if (!map || map->getBlock() != nested)
      return false;
    SetVector<Value> used = getUsedValues(map);
    if (llvm::any_of(used.getArrayRef().drop_front(),
                     [&](Value value) { return value.getParentBlock() == nested; })) {
      remarks().refused(map.getLoc(), "stays inside the " + describe(stage) +
                                          ": it uses the element that its dataset was made of");
      return false;
    }
    if (!shouldSink(map, stage))
      return false;
    map = cast<MapOp>(unshareProducer(output));
    output.set(map.getInput());
    insertBelow(map, stage);
    report(map, stage);
    return true;
  }

  void report(MapOp map, StageOpInterface stage) {
    std::string held = spell(stage.getDatasetType().getElement());
    remarks().rewrote(map.getLoc(), "moved below the " + describe(stage) +
                                        (stage.holdsElements() ? ", which now holds " + held : ""));
  }

  Remarks remarks() const { return Remarks(getArgument()); }
};

} // namespace
