// Foresees what the runtime decides when it opens a pipeline and loads a state.

#include "Resuming.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

using namespace mlir;
using namespace pipec;

/// Whether the stage keeps what its inputs allow.
static bool staysAddressable(StageOpInterface stage, const KnownSizes &sizes) {
  Operation *op = stage;
  if (auto shuffle = dyn_cast<ShuffleOp>(op))
    return !shuffle.getBufferSize();
  if (auto window = dyn_cast<WindowOp>(op)) {
    std::optional<int64_t> size = sizes.getInteger(window.getSize());
    return window.getSize() == window.getShift() ||
           (size && size == sizes.getInteger(window.getShift()));
  }
  // It lists its elements, if nothing has shuffled or computed them.
  if (auto split = dyn_cast<SplitOp>(op)) {
    Provenance input = Provenance::of(split.getInput());
    return !input.cost && !input.orderVariesAt;
  }
  // Effects must come in order.
  Block *body = stage.getElementBody();
  return stage.seeks() && !(body && findEffect(*body));
}

Addressable pipec::getAddressable(Value dataset, const KnownSizes &sizes) {
  auto stage = dataset.getDefiningOp<StageOpInterface>();
  if (stage.readsRecords() || isa<ExternSourceOp>(stage))
    return Addressable::Perhaps;
  if (!staysAddressable(stage, sizes))
    return Addressable::Never;
  // The list of a split must fit the budget.
  Addressable least = isa<SplitOp>(stage) ? Addressable::Perhaps : Addressable::Always;
  for (Value input : stage.getInputDatasets())
    least = std::min(least, getAddressable(input, sizes));
  return least;
}

Resuming::Resuming(PipelineOp pipeline, const KnownSizes &sizes)
    : pipeline(pipeline), sizes(sizes) {
  auto stages = llvm::to_vector(pipeline.getOps<StageOpInterface>());
  for (StageOpInterface stage : llvm::reverse(stages)) {
    bool replays = replayed.contains(stage);
    if (!replays && isa<ShuffleOp>(stage)) {
      Addressable addressable = getAddressable(stage.getDataset(), sizes);
      replays = addressable == Addressable::Never;
      if (addressable != Addressable::Always) {
        auto &list = replays ? replaying : perhapsReplaying;
        list.insert(list.begin(), stage);
      }
    }
    if (replays)
      for (Value input : stage.getInputDatasets())
        replayed.insert(input.getDefiningOp());
  }
}

std::string Resuming::describeStage(StageOpInterface stage) const {
  Operation *op = stage;
  if (!isa<PipelineOp>(op->getParentOp()) || replayed.contains(op))
    return "";
  if (llvm::is_contained(replaying, op))
    return "replays its input from the start of the pass";
  if (llvm::is_contained(perhapsReplaying, op))
    return "replays its input if that must be streamed, and else seeks";
  if (isa<ShuffleOp>(op))
    return "seeks: its permutation is computed, at any position";
  if (stage.readsRecords())
    return "seeks, but reads a compressed file again from its start";
  if (isa<ExternSourceOp>(op))
    return "seeks if it has get(i), and is else read again from its start";
  if (stage.getNestedBody())
    return "goes on from a hint in the state; its open datasets may be read again";
  if (auto cache = dyn_cast<CacheOp>(op))
    return cache.getDisk().empty() ? "starts empty in a new process" : "keeps what is on the disk";
  if (stage.getInputDatasets().empty())
    return "seeks";
  if (stage.seeks())
    return "";
  if (getAddressable(stage.getDataset(), sizes) != Addressable::Never)
    return "seeks if the list of its elements fits the budget, and else goes on from a hint";
  return "goes on from a hint in the state, and replays about a chunk";
}

static std::string listStages(ArrayRef<Operation *> stages) {
  return "the " + llvm::join(llvm::map_to_vector(stages, describe), " and the ");
}

std::string Resuming::describeCost() const {
  if (!replaying.empty())
    return "A resume replays the input of " + listStages(replaying) + ", which decides the order.";
  if (!perhapsReplaying.empty())
    return "A resume seeks to its position, unless the input of " + listStages(perhapsReplaying) +
           " must be streamed.";
  return "A resume seeks to its position.";
}

std::string Resuming::describeChanges() const {
  int deals = 0;
  PipelineOp root = pipeline;
  root.walk([&](DistributeOp) { ++deals; });
  Operation *last = root.getOutput().getDefiningOp();
  while (isa<MapOp, CacheOp, PrefetchOp, ToDeviceOp>(last) ||
         cast<StageOpInterface>(last).getGrouping() == Grouping::Batches)
    last = last->getOperand(0).getDefiningOp();

  if (deals == 0)
    return "No parameter may change. There is no distribute(), so the world size decides nothing.";
  if (deals == 1 && isa<DistributeOp>(last))
    return "The world size may change, and so may a batch size below the " + describe(last) + ".";
  return "Neither the world size nor a parameter may change: " +
         (deals > 1 ? "there is more than one distribute()."
                    : "the " + describe(last) + " follows the distribute().");
}
