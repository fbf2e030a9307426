// Says what buffers, batches, queues and caches hold, and on which budget they draw.

#include "Holdings.h"

#include "Resuming.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Numerals.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec;
using enum Holding::Budget;

/// The cache or the list of files in which a dataset's bytes still lie, or null if it has its own.
static Operation *findLender(Value dataset) {
  auto stage = dataset.getDefiningOp<StageOpInterface>();
  if (auto cache = dyn_cast<CacheOp>(stage.getOperation()))
    return cache.getDisk().empty() ? stage.getOperation() : nullptr;
  if (isa<ImageFolderOp, FilesOp>(stage))
    return stage;
  SmallVector<Value> inputs = stage.getInputDatasets();
  bool passesOn = !stage.touchesData() && !isa<PrefetchOp>(stage) && inputs.size() == 1;
  return passesOn ? findLender(inputs.front()) : nullptr;
}

static Holding ofShuffle(ShuffleOp shuffle, const KnownSizes &sizes) {
  Holding holding{"a buffer", Buffers, shuffle.getType().getLength(), sizes.getBytes(shuffle)};
  if (Value size = shuffle.getBufferSize()) {
    std::optional<int64_t> slots = sizes.getInteger(size);
    holding.count = slots && holding.count ? std::min(slots, holding.count) : slots;
  } else {
    Addressable input = getAddressable(shuffle.getInput(), sizes);
    if (input == Addressable::Always)
      return {"nothing: it permutes positions"};
    holding.what = input == Addressable::Never ? "its whole input, which only streams"
                                               : "its whole input, if that must be streamed";
  }
  if (Operation *lender = findLender(shuffle.getInput())) {
    holding.what += isa<CacheOp>(lender) ? ", as pointers into the cache" : ", as unread files";
    holding.bytesEach.reset();
  }
  return holding;
}

static Holding ofCache(CacheOp cache, const KnownSizes &sizes) {
  if (!cache.getDisk().empty())
    return {"an index of the elements on the disk", Caches};
  Holding holding{"as many elements as fit", cache.getCapacity() ? Own : Caches,
                  cache.getType().getLength(), sizes.getBytes(cache)};
  holding.capacity = static_cast<int64_t>(cache.getCapacity().value_or(0));
  return holding;
}

static Holding ofPrefetch(PrefetchOp prefetch, const KnownSizes &sizes) {
  Holding holding{"a queue, as deep as the tuner sets", Buffers, {}, sizes.getBytes(prefetch)};
  if (std::optional<int64_t> depth = sizes.getInteger(prefetch.getDepth()))
    holding.what = "a queue of at least " + withNoun(*depth, "element");
  return holding;
}

std::optional<Holding> pipec::findHolding(StageOpInterface stage, const KnownSizes &sizes) {
  using Result = std::optional<Holding>;
  std::optional<int64_t> bytes = sizes.getBytes(stage.getDataset());
  switch (stage.getGrouping()) {
  case Grouping::Batches:
    return Holding{"a batch", Buffers, 1, bytes};
  case Grouping::Buckets:
    return Holding{"a part of a batch for each bucket", Buffers};
  case Grouping::Windows:
    return Holding{"a window", Buffers, 1, bytes};
  default:
    break;
  }
  return llvm::TypeSwitch<Operation *, Result>(stage)
      .Case([&](ShuffleOp op) { return ofShuffle(op, sizes); })
      .Case([&](CacheOp op) { return ofCache(op, sizes); })
      .Case([&](PrefetchOp op) { return ofPrefetch(op, sizes); })
      .Case([&](PackOp) { return Holding{"a piece", Buffers, 1, bytes}; })
      .Case([&](ToDeviceOp) { return Holding{"pinned copies on their way", Buffers, {}, bytes}; })
      .Default([&](Operation *) -> Result {
        if (!stage.holdsElements())
          return std::nullopt;
        return Holding{stage.getNestedBody() ? "a chunk of each open dataset" : "elements",
                       Buffers,
                       {},
                       bytes};
      });
}
