// The rows of a cache, found by identity, including those still being computed.

#ifndef PIPEC_RUNTIME_STAGES_CACHE_STORE_H
#define PIPEC_RUNTIME_STAGES_CACHE_STORE_H

#include "Stages/Rows.h"

#include <deque>

namespace pipec::runtime {

/// For the thread that pulls from the cache. A slot is reserved, then filling, then settled.
class CacheStore {
public:
  static constexpr int64_t kNoSlot = -1;

  /// `schema` must outlive it.
  CacheStore(Context &context, const Schema &schema, Allowance &allowance);

  /// What a row costs beside its payload.
  int64_t slotBytes() const;

  int64_t find(Identity identity) const;
  /// Gives kNoSlot if the cache is full.
  int64_t reserve(Identity identity);
  /// Whether the slot's row is known to have failed or not to have fitted.
  bool isDropped(int64_t slot) const { return slot < table.size() && dropped[slot]; }
  bool hasDropped() const { return droppedCount > 0; }

  /// Keeps these rows of `computed`, one for each slot reserved since the last call. Returns the
  /// same rows, pointing into the cache where they fit.
  ChunkPtr fill(const ChunkPtr &computed, std::vector<int64_t> rows);

  /// Settles the slots that are done. If `waits`, that is all of them.
  void settle(bool waits);

  void expect(int64_t settledSlot) const { table.expect(settledSlot); }
  /// Writes a slot to a row of `chunk`, or adds the transfer that will.
  void load(int64_t slot, Chunk &chunk, int64_t row, std::vector<Transfer> &transfers) const;

private:
  struct Memory;
  struct Filling {
    int64_t firstSlot = 0;
    std::vector<int64_t> rows;
    std::vector<bool> fitted;
    ChunkPtr chunk;
  };

  bool take(int64_t bytes);
  size_t findBucket(Identity identity) const;
  void keepRows(const Chunk &computed, Filling &filling);

  Context &context;
  const Schema &schema;
  Allowance &allowance;
  const std::shared_ptr<Memory> memory;

  std::vector<Identity> identities; ///< Of every slot.
  std::vector<int64_t> buckets;     ///< Slots, by open addressing.
  RowTable table;                   ///< The settled slots.
  std::vector<bool> dropped;
  int64_t droppedCount = 0;
  std::deque<Filling> fillings;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_CACHE_STORE_H
