// The operator `cache`: it computes the rows that it has not seen, and replays a complete input.

#include "Stages/CacheStore.h"
#include "Stages/Stages.h"

#include <utility>

namespace pipec::runtime {
namespace {

constexpr int64_t kNoSlot = CacheStore::kNoSlot;

/// Notes the slot at each position of an input that is the same in every epoch.
class Recording {
public:
  explicit Recording(std::optional<int64_t> length) : length(length) {}

  void note(int64_t position, int64_t slot) {
    if (position >= std::ssize(slots))
      slots.resize(position + 1, kNoSlot);
    known += std::exchange(slots[position], slot) == kNoSlot;
  }
  void noteEnd(int64_t position) { length = position; }

  bool isWhole() const { return length == known; }
  int64_t size() const { return known; }
  int64_t operator[](int64_t position) const { return slots[position]; }

private:
  std::optional<int64_t> length;
  std::vector<int64_t> slots;
  int64_t known = 0;
};

class Cache final : public Stage {
public:
  Cache(Context &context, const StagePlan &plan, Chain covered)
      : context(context), chain(std::move(covered)), ownAllowance(plan.capacity.value_or(0)),
        allowance(plan.capacity ? ownAllowance : context.cacheAllowance),
        store(context, chain.schema(), allowance) {
    outputSchema = chain.schema();
    outputTraits = chain.traits();
    if (plan.replay && traits().length.value_or(0) <= allowance.remaining() / store.slotBytes())
      recording.emplace(traits().length);
  }

  ChunkPtr pull(const Request &request) override {
    // To stand in for the input, it must know that every row fitted. That wait happens once.
    bool isRecorded = recording && recording->isWhole();
    store.settle(/*waits=*/isRecorded);
    if (store.hasDropped())
      recording.reset();
    isComplete = isRecorded && recording;
    return isComplete ? replay(request) : lookUp(request);
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    chain.input().collect(pass, position, hints);
  }

  int64_t grain() const override {
    if (isComplete)
      return context.rowsPerChunk(schema().rowBytes());
    // Hits cost nothing, so a run of them earns longer requests than the covered maps would like.
    constexpr int64_t kMostHitsAtOnce = 16;
    return std::max(chain.grain(),
                    std::min({hitStreak / 8, kMostHitsAtOnce, chain.input().grain()}));
  }

private:
  ChunkPtr replay(const Request &request) {
    context.scheduler.throwIfCancelled();
    ChunkPtr output =
        Chunk::allocate(*context.pool, schema(), request.rowsWithin(recording->size()));
    output->isLast = output->rows < request.count;
    std::vector<Transfer> none;
    for (int64_t row = 0; row < output->rows; ++row) {
      if (row + RowTable::kLookahead < output->rows)
        store.expect((*recording)[request.position(row + RowTable::kLookahead)]);
      store.load((*recording)[request.position(row)], *output, row, none);
    }
    context.counters.cacheHits += output->rows;
    return output;
  }

  ChunkPtr lookUp(const Request &request) {
    ChunkPtr input = chain.input().pull(request);
    std::vector<int64_t> hits(input->rows, kNoSlot); // The slot of each row that is one.
    std::vector<Transfer> misses;
    std::vector<int64_t> missesToKeep;
    int64_t missCount = 0;
    for (int64_t row = 0; row < input->rows; ++row) {
      Identity identity = input->identities(chain.input().schema())[row];
      int64_t slot = store.find(identity);
      if (slot != kNoSlot && !store.isDropped(slot)) {
        hits[row] = slot;
      } else {
        if (slot == kNoSlot) {
          slot = store.reserve(identity);
          if (slot != kNoSlot)
            missesToKeep.push_back(missCount);
        }
        addTransfer(misses, input, row, missCount++);
      }
      if (slot == kNoSlot)
        recording.reset();
      if (recording)
        recording->note(request.position(row), slot);
    }
    if (recording && input->isLast && !input->breakage &&
        (input->rows > 0 || request.start <= recording->size()))
      recording->noteEnd(request.start + input->rows);
    context.counters.cacheHits += input->rows - missCount;
    context.counters.cacheMisses += missCount;
    hitStreak = missCount > 0 ? 0 : hitStreak + input->rows;

    if (missCount == input->rows)
      return store.fill(chain.apply(input, request.pass), std::move(missesToKeep));
    ChunkPtr computed;
    if (missCount > 0) {
      ChunkPtr missing = Chunk::allocate(*context.pool, chain.input().schema(), missCount);
      transferRows(context, chain.input().schema(), std::move(misses), missing);
      computed = store.fill(chain.apply(missing, request.pass), std::move(missesToKeep));
    }
    return merge(*input, hits, computed);
  }

  ChunkPtr merge(const Chunk &input, const std::vector<int64_t> &hits, const ChunkPtr &computed) {
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), input.rows);
    output->endLike(input);
    std::vector<Transfer> transfers;
    for (int64_t row = 0, miss = 0; row < input.rows; ++row) {
      if (hits[row] == kNoSlot)
        addTransfer(transfers, computed, miss++, row);
      else
        store.load(hits[row], *output, row, transfers);
    }
    transferRows(context, schema(), std::move(transfers), output);
    return output;
  }

  Context &context;
  const Chain chain;
  Allowance ownAllowance;
  Allowance &allowance;
  CacheStore store;
  /// Only while the cache may yet hold the whole input.
  std::optional<Recording> recording;
  bool isComplete = false;
  int64_t hitStreak = 0;
};

} // namespace

StagePtr makeCache(Scope &scope, const StagePlan &plan, Chain chain) {
  return std::make_unique<Cache>(scope.context, plan, std::move(chain));
}

} // namespace pipec::runtime
