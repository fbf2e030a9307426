// Copies each payload once, into blocks that last as long as the loader.

#include "Cache/MemoryStore.h"

namespace pipec::runtime {
namespace {

constexpr int64_t kFirstBlock = 4 << 10;
constexpr int64_t kLargestBlock = 64 << 20;

} // namespace

struct MemoryStore::Memory {
  std::byte *allocate(int64_t bytes) {
    std::lock_guard lock(mutex);
    return arena.allocate(bytes, alignof(int64_t));
  }

  std::mutex mutex;
  /// The allowance is the limit, not this pool's budget.
  std::shared_ptr<BufferPool> pool = std::make_shared<BufferPool>(INT64_MAX);
  Arena arena{*pool, kFirstBlock, kLargestBlock};
};

MemoryStore::MemoryStore(Context &context, const StagePlan &plan, Schema fields)
    : context(context), schema(std::move(fields)), hasOwnAllowance(plan.capacity.has_value()),
      ownAllowance(plan.capacity.value_or(0)), memory(std::make_shared<Memory>()),
      cells(schema.columns) {
  context.lasting->add(memory);
  for (size_t field = 0; field < schema.fieldCount; ++field)
    if (schema.columns[field].type.hasPayload())
      payloadFields.push_back(field);
}

bool MemoryStore::take(int64_t bytes) {
  if (!allowance().take(bytes))
    return false;
  context.counters.cacheBytes += bytes;
  return true;
}

MemoryStore::Found MemoryStore::lookUp(std::span<const Identity> identities) {
  Found found{std::vector<int64_t>(identities.size()),
              std::vector(identities.size(), State::Dropped)};
  std::lock_guard lock(mutex);
  for (size_t row = 0; row < identities.size(); ++row) {
    int64_t &slot = found.slots[row] = index.find(identities[row]);
    if (slot != kNoSlot) {
      found.states[row] = states[slot];
    } else if (take(slotBytes())) {
      states.resize(index.size() + 1, State::Filling);
      slot = index.add(identities[row]);
      found.states[row] = State::Reserved;
    }
  }
  cells.resize(std::ssize(states));
  return found;
}

ChunkPtr MemoryStore::fill(const ChunkPtr &computed, std::vector<Claim> claims) {
  if (claims.empty())
    return computed;
  ChunkPtr kept = Chunk::like(*computed);
  kept->columns = computed->columns;
  for (size_t field : payloadFields)
    kept->columns[field] = Column::allocate(*context.pool, schema.columns[field], kept->rows);
  context.scheduler.submit(Lane::Immediate, {&computed, 1}, kept,
                           [this, computed, claims = std::move(claims), &chunk = *kept] {
                             keepRows(*computed, claims, chunk);
                           });
  return kept;
}

void MemoryStore::keepRows(const Chunk &computed, std::span<const Claim> claims, Chunk &kept) {
  kept.inheritFailures(computed, 0, 0, kept.rows);
  for (size_t field : payloadFields)
    std::memcpy(kept.columns[field].cells(), computed.columns[field].cells(),
                kept.rows * schema.columns[field].cellSize);

  std::vector outcomes(claims.size(), State::Dropped);
  for (size_t i = 0; i < claims.size(); ++i) {
    int64_t row = claims[i].row;
    if (computed.failure(row))
      continue;
    if (!payloadFields.empty()) {
      int64_t bytes = payloadBytes(schema, computed, row);
      if (!take(bytes))
        continue;
      copyRowDeeply(schema, computed, row, kept, row, memory->allocate(bytes));
    }
    outcomes[i] = State::Kept;
  }
  if (std::ranges::count(outcomes, State::Kept) < kept.rows)
    for (size_t field : payloadFields)
      kept.columns[field].payloads->borrow(computed.columns[field].payloads);

  std::lock_guard lock(mutex);
  for (size_t i = 0; i < claims.size(); ++i) {
    states[claims[i].slot] = outcomes[i];
    if (outcomes[i] == State::Kept)
      cells.store({&claims[i].slot, 1}, kept.columns.data(), claims[i].row);
  }
}

std::optional<size_t> MemoryStore::countKept(std::span<const int64_t> slots) {
  std::lock_guard lock(mutex);
  auto other =
      std::ranges::find_if(slots, [&](int64_t slot) { return states[slot] != State::Kept; });
  if (other != slots.end() && states[*other] == State::Dropped)
    return std::nullopt;
  return other - slots.begin();
}

void MemoryStore::load(std::span<const int64_t> slots, Chunk &chunk) {
  std::lock_guard lock(mutex);
  cells.load(slots, chunk.columns.data());
}

} // namespace pipec::runtime
