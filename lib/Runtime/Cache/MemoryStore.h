// The fields of the rows of a cache in memory, found by identity.

#ifndef PIPEC_RUNTIME_CACHE_MEMORY_STORE_H
#define PIPEC_RUNTIME_CACHE_MEMORY_STORE_H

#include "Cache/IdentityIndex.h"
#include "Core/CellTable.h"
#include "Core/Context.h"

namespace pipec::runtime {

/// One for all instances of a stage, so any thread may use it.
class MemoryStore {
public:
  enum class State : uint8_t {
    Reserved, ///< By this look-up, whose caller is to `fill` it.
    Filling,
    Kept,
    Dropped, ///< The row failed, or did not fit.
  };

  struct Found {
    /// kNoSlot where there was no room for one.
    std::vector<int64_t> slots;
    std::vector<State> states;
  };

  /// A slot, and the row that fills it.
  struct Claim {
    int64_t slot = 0;
    int64_t row = 0;
  };

  MemoryStore(Context &context, const StagePlan &plan, Schema fields);

  Allowance &allowance() { return hasOwnAllowance ? ownAllowance : context.cacheAllowance; }
  /// What a row costs beside its fields.
  static constexpr int64_t kBookkeepingBytes = IdentityIndex::kSlotBytes + sizeof(State);
  /// What a row costs beside its payload.
  int64_t slotBytes() const { return cells.slotBytes() + kBookkeepingBytes; }

  Found lookUp(std::span<const Identity> identities);
  /// Keeps the claimed rows of `computed`. Returns the same chunk, but pointing into the store
  /// where they fit.
  ChunkPtr fill(const ChunkPtr &computed, std::vector<Claim> claims);
  /// How many of the slots, from the first on, are kept; or nothing if the next was dropped.
  std::optional<size_t> countKept(std::span<const int64_t> slots);
  /// Writes the fields of each row whose slot is not kNoSlot. Those are kept.
  void load(std::span<const int64_t> slots, Chunk &chunk);

private:
  struct Memory;

  bool take(int64_t bytes);
  void keepRows(const Chunk &computed, std::span<const Claim> claims, Chunk &kept);

  Context &context;
  const Schema schema;
  const bool hasOwnAllowance;
  Allowance ownAllowance;
  const std::shared_ptr<Memory> memory;
  std::vector<size_t> payloadFields;

  std::mutex mutex; ///< Guards what follows.
  IdentityIndex index;
  std::vector<State> states;
  CellTable cells;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_MEMORY_STORE_H
