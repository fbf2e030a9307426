// The operators `interleave` and `flat_map`, which is a cycle of one with an endless block.

#include "Stages/Elements.h"
#include "Stages/NestedStage.h"

namespace pipec::runtime {
namespace {

/// As many instances as the cycle has are opened beyond it, within these bounds.
constexpr int64_t kFewestAhead = 4, kMostAhead = 16;
/// A longer cycle is replayed, to keep a saved state small.
constexpr size_t kMostHintedSlots = 128;
/// A cycle that is longer may be far longer than its input.
constexpr int64_t kMostExpectedSlots = 4096;

/// The numbers of a hint. A pair for each slot follows: the position of its parent, or kEmpty, and
/// its own.
enum HintNumber { kNextParent, kSlot, kGivenInBlock, kFirstPair };
constexpr int64_t kEmpty = -1;

class Interleave final : public NestedStage {
public:
  Interleave(Builder &builder, const StagePlan &plan, StagePtr input, Demand demand)
      : NestedStage(builder, plan, std::move(input), demand) {
    if (plan.name == "flat_map")
      return;
    Arguments arguments(scope.values, plan);
    cycleLength = arguments.integer("cycle_length", 1);
    blockLength = arguments.integer("block_length", 1);
    context.pool->expectOpenDatasets(
        std::min(cycleLength, parents.stage().traits().length.value_or(kMostExpectedSlots)));
  }

private:
  static int64_t firstParent(std::span<const int64_t> hint) {
    int64_t first = hint[kNextParent];
    for (size_t pair = kFirstPair; pair < hint.size(); pair += 2)
      if (hint[pair] != kEmpty)
        first = std::min(first, hint[pair]);
    return first;
  }

  void restart(std::span<const int64_t> hint) override {
    slots.clear();
    upcoming.clear();
    slot = 0;
    givenInBlock = 0;
    reset(hint.empty() ? 0 : firstParent(hint));
    if (hint.empty())
      return;
    slot = hint[kSlot];
    givenInBlock = hint[kGivenInBlock];
    slots.resize((hint.size() - kFirstPair) / 2);
    std::map<int64_t, size_t> slotOfParent;
    for (size_t i = 0; i < slots.size(); ++i)
      if (int64_t parent = hint[kFirstPair + 2 * i]; parent != kEmpty)
        slotOfParent[parent] = i;
    for (auto [parent, i] : slotOfParent) {
      parents.skipTo(parent);
      if (!parents.load())
        return;
      slots[i] = open(hint[kFirstPair + 2 * i + 1]);
      hold(*slots[i]);
    }
    parents.skipTo(hint[kNextParent]);
  }

  bool canRestart(std::span<const int64_t> hint) const override {
    if (hint.size() < kFirstPair || (hint.size() - kFirstPair) % 2 != 0)
      return false;
    auto pairs = static_cast<int64_t>(hint.size() - kFirstPair) / 2;
    for (size_t pair = kFirstPair; pair < hint.size(); pair += 2)
      if (hint[pair] != kEmpty &&
          (!areCounts(hint.subspan(pair, 2), 2) || hint[pair] >= hint[kNextParent]))
        return false;
    return areCounts(hint.first(kFirstPair), kFirstPair) && pairs <= cycleLength &&
           hint[kSlot] <= pairs && hint[kSlot] < cycleLength && hint[kGivenInBlock] < blockLength;
  }

  void describePlace(std::vector<int64_t> &hint) const override {
    if (slots.size() > kMostHintedSlots || skips > 0)
      return;
    hint = {upcoming.empty() ? parents.position() : upcoming.front()->parentPosition,
            static_cast<int64_t>(slot), givenInBlock};
    for (const NestedInstance *instance : slots) {
      hint.push_back(instance ? instance->parentPosition : kEmpty);
      hint.push_back(instance ? instance->progress.position : 0);
    }
  }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const override {
    parents.stage().collect(pass, firstParent(hint), hints);
  }

  void fill() override {
    while (room() > 0) {
      if (slot == slots.size())
        slots.push_back(nullptr);
      NestedInstance *instance = slots[slot];
      if ((instance || upcoming.empty()) && mayStop(instance))
        return;
      if (!instance) {
        if (fillSlot())
          continue;
        if (heldCount == 0 || parents.chunk()->breakage)
          return finish(*parents.chunk());
        slot = slot + 1 < slots.size() ? slot + 1 : 0;
        continue;
      }
      int64_t rows = give(*instance, blockLength - givenInBlock);
      givenInBlock += rows;
      if (rows == 0) {
        const Chunk &ending = *instance->progress.chunk;
        if (ending.breakage)
          return finish(ending);
        skips += ending.skipsAtEnd;
        slots[slot] = nullptr;
        release(instance);
      }
      if (rows == 0 || givenInBlock == blockLength) {
        givenInBlock = 0;
        slot = static_cast<int64_t>(slot) + 1 < cycleLength ? slot + 1 : 0;
      }
    }
  }

  /// Returns false if no parent is left.
  bool fillSlot() {
    if (!upcoming.empty()) {
      slots[slot] = upcoming.front();
      upcoming.pop_front();
    } else if (parents.load()) {
      slots[slot] = open();
    } else {
      return false;
    }
    hold(*slots[slot]);
    skips += slots[slot]->element.skips;
    if (readers.readsAhead())
      openAhead();
    return true;
  }

  /// Beyond the cycle it does not wait for a slow input.
  void openAhead() {
    int64_t ahead = std::clamp(cycleLength, kFewestAhead, kMostAhead);
    for (int64_t count = heldCount + std::ssize(upcoming); count - ahead < cycleLength; ++count) {
      bool mayWait = count < cycleLength || !parents.stage().traits().blocks;
      if (context.pool->isTight() || !(mayWait ? parents.load() : parents.isLoaded()))
        return;
      upcoming.push_back(open());
    }
  }

  int64_t cycleLength = 1, blockLength = INT64_MAX;
  /// Grows to the cycle's length. A slot is null between two instances.
  std::vector<NestedInstance *> slots;
  std::deque<NestedInstance *> upcoming;
  size_t slot = 0;
  int64_t givenInBlock = 0;
};

} // namespace

StagePtr makeInterleave(Builder &builder, const StagePlan &plan, StagePtr parents, Demand demand) {
  return std::make_unique<Interleave>(builder, plan, std::move(parents), demand);
}

} // namespace pipec::runtime
