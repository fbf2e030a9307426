// `cache()`: it computes the rows that it has not seen, and replays a complete input.

#include "Cache/Caches.h"
#include "Cache/ImageBudget.h"
#include "Cache/MemoryStore.h"
#include "Cache/Recording.h"

#include <utility>

namespace pipec::runtime {
namespace {

using State = MemoryStore::State;
using Claim = MemoryStore::Claim;

class MemoryCache final : public CacheStage {
public:
  MemoryCache(Scope &scope, const StagePlan &plan, Chain covered)
      : CacheStage(scope.context, std::move(covered)),
        store(context.shared<MemoryStore>(plan, context, plan, stored)) {
    ImageBudget::of(context).addCache(scope, plan, store.allowance(), traits().length);
    if (!plan.replay || traits().isEndless)
      return;
    recording.emplace(context, store.allowance(), schema(), /*keepsOrigins=*/true, traits().length);
    int64_t rowBytes = store.slotBytes() + recording->positionBytes();
    if (traits().length.value_or(0) > store.allowance().remaining() / rowBytes)
      recording.reset();
  }

  ChunkPtr pull(const Request &request) override {
    // Rows that an earlier attempt has given up must not be taken for hits.
    if (std::exchange(attempt, request.pass.attempt) != request.pass.attempt)
      awaitFillings();
    while (!fillings.empty() && fillings.front().chunk->isReady())
      fillings.pop_front();
    checkCompleteness();
    return isComplete && recording ? replay(*recording, request) : lookUp(request);
  }

  std::optional<HeldRows> findHeldRows() override {
    checkCompleteness();
    return isComplete && recording ? std::optional(recording->heldRows()) : std::nullopt;
  }

  int64_t grain() const override {
    if (isComplete)
      return context.rowsPerChunk(schema().rowBytes());
    // Hits cost nothing, so a run of them earns longer requests than the covered maps would like.
    constexpr int64_t kMostHitsAtOnce = 16;
    int64_t inputGrain = chain.input().grain();
    return std::max(chain.grainAfter(inputGrain),
                    std::min({hitStreak / 8, kMostHitsAtOnce, inputGrain}));
  }

private:
  /// Rows that this instance is computing. Slots increase, here and from one to the next.
  struct Filling {
    std::vector<Claim> claims;
    ChunkPtr chunk;
  };

  void awaitFillings() {
    for (; !fillings.empty(); fillings.pop_front())
      context.scheduler.waitUntilReady(*fillings.front().chunk);
  }

  /// To stand in for the input, it must know that every row fitted. That wait happens once.
  void checkCompleteness() {
    if (isComplete || !recording || !recording->isWhole())
      return;
    std::span<const int64_t> slots = recording->slots();
    awaitFillings();
    std::optional<size_t> kept = store.countKept(slots.subspan(keptPositions));
    if (!kept)
      return recording.reset();
    keptPositions += *kept;
    isComplete = keptPositions == slots.size();
  }

  ChunkPtr replay(const Recording &whole, const Request &request) {
    ChunkPtr output = whole.replay(request, replayed);
    store.load(replayed, *output);
    context.counters.cacheHits += output->rows;
    return output;
  }

  static const Claim *findClaim(std::span<const Claim> claims, int64_t slot) {
    auto claim = std::ranges::lower_bound(claims, slot, {}, &Claim::slot);
    return claim != claims.end() && claim->slot == slot ? &*claim : nullptr;
  }

  /// False if the slot is being filled by another instance, whose memory may not last.
  bool awaitFilling(int64_t slot, int64_t row, std::vector<RowTransfer> &transfers) const {
    auto filling = std::ranges::lower_bound(
        fillings, slot, {}, [](const Filling &each) { return each.claims.back().slot; });
    const Claim *claim = filling == fillings.end() ? nullptr : findClaim(filling->claims, slot);
    if (claim)
      addTransfer(transfers, filling->chunk, claim->row, row);
    return claim != nullptr;
  }

  ChunkPtr lookUp(const Request &request) {
    ChunkPtr input = chain.input().pull(request);
    MemoryStore::Found found;
    if (input->rows > 0)
      found = store.lookUp({identitiesOf(*input), static_cast<size_t>(input->rows)});
    if (recording && (std::ranges::count(found.states, State::Dropped) > 0 ||
                      !recording->note(request, *input, found.slots)))
      recording.reset();
    return input->rows > 0 ? answer(input, std::move(found), request.pass) : Chunk::like(*input);
  }

  ChunkPtr answer(const ChunkPtr &input, MemoryStore::Found found, const Pass &pass) {
    std::vector<int64_t> misses;
    std::vector<Claim> claims;
    std::vector<RowTransfer> transfers, fromMisses;
    for (int64_t row = 0; row < input->rows; ++row) {
      State state = found.states[row];
      if (state == State::Kept)
        continue;
      int64_t slot = std::exchange(found.slots[row], kNoSlot);
      if (state == State::Filling && awaitFilling(slot, row, transfers))
        continue;
      const Claim *earlier = state == State::Filling ? findClaim(claims, slot) : nullptr;
      addTransfer(fromMisses, nullptr, earlier ? earlier->row : std::ssize(misses), row);
      if (state == State::Reserved)
        claims.push_back({slot, std::ssize(misses)});
      if (!earlier)
        misses.push_back(row);
    }
    context.counters.cacheHits += input->rows - std::ssize(misses);
    context.counters.cacheMisses += std::ssize(misses);
    hitStreak = misses.empty() ? hitStreak + input->rows : 0;

    if (!misses.empty()) {
      ChunkPtr computed = store.fill(compute(input, misses, pass), claims);
      if (!claims.empty())
        fillings.push_back({std::move(claims), computed});
      if (computed->rows == input->rows)
        return computed;
      for (RowTransfer &transfer : fromMisses)
        transfers.emplace_back(std::move(transfer)).from = computed;
    }
    ChunkPtr output = allocateFor(*input);
    store.load(found.slots, *output);
    merge(std::move(transfers), input, output);
    return output;
  }

  MemoryStore &store;
  std::deque<Filling> fillings;
  /// Only while the cache may yet hold the whole input.
  std::optional<Recording> recording;
  size_t keptPositions = 0;
  bool isComplete = false;
  std::vector<int64_t> replayed;
  int64_t hitStreak = 0;
  int attempt = 0;
};

} // namespace

StagePtr makeMemoryCache(Scope &scope, const StagePlan &plan, Chain chain) {
  return std::make_unique<MemoryCache>(scope, plan, std::move(chain));
}

} // namespace pipec::runtime
