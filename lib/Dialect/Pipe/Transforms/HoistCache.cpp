// Moves each cache up to the latest values that are the same in every epoch and not inflated.
//
//   shuffle().map(s => f32(random_flip(decode_image(s)))).cache()
//   =>  shuffle().map(decode_image).cache().map(i => f32(random_flip(i)))
//
// A cache is transparent and keyed by identity, so it may stand anywhere that values do not vary,
// even below a shuffle. It crosses no op that has effects or is no stage. It pays most directly
// below the costly maps: those are what a hit skips, with the reads that feed them.

#include "CacheSplit.h"

#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace pipec {
#define GEN_PASS_DEF_HOISTCACHEPASS
#include "pipec/Dialect/Pipe/Transforms/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;

namespace {

/// Hoists one cache, which becomes several where it crosses a stage with several inputs.
class Hoister {
public:
  Hoister(CacheOp cache, Remarks remarks) : worklist{cache}, remarks(remarks) {}

  /// Returns where the caches have come to rest.
  SmallVector<CacheOp> run() {
    while (!worklist.empty())
      step(worklist.pop_back_val());
    return settled;
  }

  /// The first stage crossed that differs from epoch to epoch.
  const std::string &getRandomStep() const { return randomStep; }

private:
  void step(CacheOp cache) {
    Operation *producer = cache.getInput().getDefiningOp();
    auto stage = dyn_cast<StageOpInterface>(producer);
    if (!stage)
      return refuse(cache, "nothing is known of " + describe(producer));
    if (stage.getInputDatasets().empty())
      return settled.push_back(cache);
    if (auto earlier = dyn_cast<CacheOp>(producer)) {
      // One in memory below one on disk saves the reading, and one on disk outlasts the run.
      if (!earlier.getDisk().empty() || !cache.getDisk().empty())
        return Provenance::of(earlier).valuesVaryAt ? cross(cache) : settled.push_back(cache);
      remarks.rewrote(cache.getLoc(), "merged with the " + describe(producer));
      return remove(cache);
    }
    if (stage->getNumRegions() > 0 && !stage->getRegion(0).empty())
      if (Operation *effect = findEffect(stage->getRegion(0).front()))
        return refuse(cache, describe(effect) + " has effects");

    Provenance provenance = Provenance::of(cache.getInput());
    if (auto map = dyn_cast<MapOp>(producer); map && !Provenance::of(map.getInput()).valuesVaryAt)
      return cutMap(cache);
    // A complete cache stands in for all that is above it, if that is the same in every epoch.
    // Moving on pays only if it leads to maps, and past nothing that would be costly to redo.
    Block *body = stage.getElementBody();
    bool isCostly = stage.getNestedBody() || stage.getFieldFlow() == FieldFlow::Opaque ||
                    (body && getCostClass(*body) > CostClass::Scalar);
    bool hasWorkAbove = llvm::any_of(stage.getInputDatasets(), [](Value input) {
      return Provenance::of(input).cost.has_value();
    });
    if (provenance.isFixed() && (!hasWorkAbove || isCostly))
      return settled.push_back(cache);
    if (Block *nested = stage.getNestedBody();
        nested && !usesKey(*nested) && !Provenance::of(stage->getOperand(0)).valuesVaryAt)
      return enter(cache);
    cross(cache);
  }

  void enter(CacheOp cache) {
    auto stage = cast<StageOpInterface>(unshareProducer(cache.getInputMutable()));
    remarks.rewrote(cache.getLoc(), "moved into the datasets of the " + describe(stage));
    worklist.push_back(copyOnto(stage.getNestedBody()->getTerminator()->getOpOperand(0), cache));
    remove(cache);
  }

  void cutMap(CacheOp cache) {
    auto map = cast<MapOp>(unshareProducer(cache.getInputMutable()));
    CacheSplit split(map);
    if (!split.hasHead())
      return cross(cache);
    if (!split.hasTail())
      return settle(cache);

    noteIfRandom(map);
    remarks.rewrote(map.getLoc(), Twine("split the map, so that its ") +
                                      (usesKey(*map.getBody()) ? "random" : "inflating") +
                                      " part runs after the cache");
    split.apply();
    CacheOp hoisted = copyOnto(map.getInputMutable(), cache);
    remove(cache);
    settle(hoisted);
  }

  /// Leaves the cache below its map. If other maps lie beyond a stage that only moves elements,
  /// that stage sinks below the cache, so that a hit skips them too.
  void settle(CacheOp cache) {
    auto map = cache.getInput().getDefiningOp<MapOp>();
    auto mover = map.getInput().getDefiningOp<StageOpInterface>();
    if (!mover || !movesElements(mover) || !leadsToMap(mover))
      return settled.push_back(cache);

    Operation *sunk = unshareProducer(map.getInputMutable());
    remarks.rewrote(cache.getLoc(), "moved above the " + describe(sunk) + ", with its map");
    map.getInputMutable().assign(sunk->getOperand(0));
    sunk->moveAfter(cache);
    sunk->getResult(0).setType(cache.getType());
    cache.replaceAllUsesWith(sunk);
    sunk->setOperand(0, cache);
    settle(cache);
  }

  static bool movesElements(StageOpInterface stage) {
    return stage.isOneToOne() && !stage.getElementBody() && !isa<CacheOp>(stage);
  }

  static bool leadsToMap(StageOpInterface stage) {
    while (stage && movesElements(stage))
      stage = stage->getOperand(0).getDefiningOp<StageOpInterface>();
    return isa_and_present<MapOp>(stage.getOperation()) && !findEffect(*stage.getElementBody());
  }

  void cross(CacheOp cache) {
    auto stage = cast<StageOpInterface>(unshareProducer(cache.getInputMutable()));
    noteIfRandom(stage);
    remarks.rewrote(cache.getLoc(), "moved above the " + describe(stage));

    SmallVector<OpOperand *> inputs;
    for (OpOperand &operand : stage->getOpOperands())
      if (isa<DatasetType>(operand.get().getType()))
        inputs.push_back(&operand);
    // A cache with a capacity of its own stays one cache, on the costliest input.
    if (cache.getCapacity())
      inputs = {*llvm::max_element(inputs, [](OpOperand *lhs, OpOperand *rhs) {
        Provenance a = Provenance::of(lhs->get()), b = Provenance::of(rhs->get());
        return std::pair(a.cost, a.blocks) < std::pair(b.cost, b.blocks);
      })};
    for (OpOperand *input : inputs)
      worklist.push_back(copyOnto(*input, cache));
    remove(cache);
  }

  static CacheOp copyOnto(OpOperand &use, CacheOp cache) {
    OpBuilder builder(use.getOwner());
    auto copy = CacheOp::create(builder, cache.getLoc(), use.get(), cache.getDisk(),
                                cache.getCapacityAttr());
    use.set(copy);
    return copy;
  }

  static void remove(CacheOp cache) {
    cache.replaceAllUsesWith(cache.getInput());
    cache.erase();
  }

  void refuse(CacheOp cache, const Twine &why) {
    remarks.refused(cache.getLoc(), "moved no further: " + why);
    settled.push_back(cache);
  }

  void noteIfRandom(StageOpInterface stage) {
    Block *body = stage.getElementBody();
    if (randomStep.empty() && (isa<ShuffleOp, MixOp, MixEachOp>(stage) || (body && usesKey(*body))))
      randomStep = describe(stage);
  }

  SmallVector<CacheOp> worklist, settled;
  Remarks remarks;
  std::string randomStep;
};

struct HoistCachePass : pipec::impl::HoistCachePassBase<HoistCachePass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<CacheOp> caches = collect<CacheOp>(getOperation());
    for (CacheOp cache : caches)
      hoistWritten(cache);
    if (autoCacheBytes > 0 && caches.empty())
      placeAutomatic();
    else if (autoCacheBytes > 0)
      remarks().refused(getOperation().getLoc(), "placed no cache: the pipeline has one");
  }

  void hoistWritten(CacheOp cache) {
    Location loc = cache.getLoc();
    Hoister hoister(cache, remarks());
    bool caches = false;
    for (CacheOp settled : hoister.run()) {
      if (Provenance::of(settled.getInput()).valuesVaryAt)
        continue;
      caches = true;
      remarks().rewrote(loc, "the cache holds " + spell(settled.getType().getElement()));
    }
    if (caches && !hoister.getRandomStep().empty())
      emitWarning(loc) << "this cache follows the random " << hoister.getRandomStep()
                       << "; it was moved above the random part, so each epoch still draws afresh";
  }

  /// Starts a cache where the host's part ends, and keeps it if it comes to rest below something
  /// worth saving.
  void placeAutomatic() {
    PipelineOp pipeline = getOperation();
    SmallVector<ToDeviceOp> transfers = collect<ToDeviceOp>(pipeline);
    Operation *end = transfers.empty() ? pipeline.getBody()->getTerminator() : transfers.front();
    OpBuilder builder(end);
    auto cache = CacheOp::create(builder, pipeline.getLoc(), end->getOperand(0), ValueRange(),
                                 builder.getI64IntegerAttr(autoCacheBytes));
    end->setOperand(0, cache);

    for (CacheOp settled : Hoister(cache, remarks()).run()) {
      Operation *producer = settled.getInput().getDefiningOp();
      Provenance provenance = Provenance::of(settled.getInput());
      if (!provenance.valuesVaryAt && (provenance.blocks || provenance.cost > CostClass::Scalar)) {
        settled->setLoc(producer->getLoc());
        remarks().rewrote(settled.getLoc(), "placed a cache here, which holds " +
                                                spell(settled.getType().getElement()));
        continue;
      }
      remarks().refused(pipeline.getLoc(),
                        "placed no cache: nothing costly is the same in every epoch");
      settled.replaceAllUsesWith(settled.getInput());
      settled.erase();
    }
  }

  Remarks remarks() const { return Remarks(getArgument()); }
};

} // namespace
