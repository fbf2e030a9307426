// Copies each payload once, into blocks that last as long as the loader.

#include "Stages/CacheStore.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace pipec::runtime {
namespace {

constexpr int64_t kFirstBlock = 4 << 10;
constexpr int64_t kLargestBlock = 64 << 20;
constexpr size_t kFirstBuckets = 64;

} // namespace

struct CacheStore::Memory {
  std::byte *allocate(int64_t bytes) {
    std::lock_guard lock(mutex);
    return arena.allocate(bytes, alignof(int64_t));
  }

  std::mutex mutex;
  /// The allowance is the limit, not this pool's budget.
  std::shared_ptr<BufferPool> pool = std::make_shared<BufferPool>(INT64_MAX);
  Arena arena{*pool, kFirstBlock, kLargestBlock};
};

CacheStore::CacheStore(Context &context, const Schema &schema, Allowance &allowance)
    : context(context), schema(schema), allowance(allowance), memory(std::make_shared<Memory>()),
      buckets(kFirstBuckets, kNoSlot), table(schema) {
  context.lasting->add(memory);
}

int64_t CacheStore::slotBytes() const {
  // Its cells, its identity, three buckets on average, and its place in the order of replay.
  return schema.rowBytes() + sizeof(Identity) + 4 * sizeof(int64_t);
}

bool CacheStore::take(int64_t bytes) {
  if (!allowance.take(bytes))
    return false;
  context.counters.cacheBytes += bytes;
  return true;
}

size_t CacheStore::findBucket(Identity identity) const {
  size_t mask = buckets.size() - 1;
  uint64_t hash = (identity.low ^ identity.high) * PIPEC_SITE_STRIDE;
  size_t bucket = hash >> std::countl_zero(mask);
  while (buckets[bucket] != kNoSlot && identities[buckets[bucket]] != identity)
    bucket = (bucket + 1) & mask;
  return bucket;
}

int64_t CacheStore::find(Identity identity) const { return buckets[findBucket(identity)]; }

int64_t CacheStore::reserve(Identity identity) {
  if (!take(slotBytes()))
    return kNoSlot;
  if (2 * identities.size() >= buckets.size()) {
    buckets.assign(2 * buckets.size(), kNoSlot);
    for (size_t slot = 0; slot < identities.size(); ++slot)
      buckets[findBucket(identities[slot])] = slot;
  }
  buckets[findBucket(identity)] = std::ssize(identities);
  identities.push_back(identity);
  return std::ssize(identities) - 1;
}

ChunkPtr CacheStore::fill(const ChunkPtr &computed, std::vector<int64_t> rows) {
  if (rows.empty())
    return computed;
  ChunkPtr kept = Chunk::like(*computed);
  kept->columns = computed->columns;
  for (size_t field = 0; field < schema.fieldCount; ++field)
    if (schema.columns[field].type.hasPayload())
      kept->columns[field] = Column::allocate(*context.pool, schema.columns[field], kept->rows);
  int64_t count = std::ssize(rows);
  Filling &filling = fillings.emplace_back(
      Filling{std::ssize(identities) - count, std::move(rows), std::vector<bool>(count), kept});
  context.scheduler.submit(Lane::Immediate, {&computed, 1}, kept,
                           [this, computed, &filling] { keepRows(*computed, filling); });
  return kept;
}

void CacheStore::keepRows(const Chunk &computed, Filling &filling) {
  Chunk &kept = *filling.chunk;
  kept.inheritFailures(computed, 0, 0, kept.rows);
  auto forEachPayloadField = [&](auto visit) {
    for (size_t field = 0; field < schema.fieldCount; ++field)
      if (schema.columns[field].type.hasPayload())
        visit(field);
  };
  forEachPayloadField([&](size_t field) {
    std::memcpy(kept.columns[field].cells(), computed.columns[field].cells(),
                kept.rows * schema.columns[field].cellSize);
  });

  int64_t fitted = 0;
  for (size_t i = 0; i < filling.rows.size(); ++i) {
    int64_t row = filling.rows[i];
    if (computed.failure(row))
      continue;
    int64_t bytes = payloadBytes(schema, computed, row);
    if (!take(bytes))
      continue;
    copyRowDeeply(schema, computed, row, kept, row, memory->allocate(bytes));
    filling.fitted[i] = true;
    ++fitted;
  }
  if (fitted < kept.rows)
    forEachPayloadField([&](size_t field) {
      kept.columns[field].payloads->borrow(computed.columns[field].payloads);
    });
}

void CacheStore::settle(bool waits) {
  for (; !fillings.empty() && (waits || fillings.front().chunk->isReady()); fillings.pop_front()) {
    const Filling &filling = fillings.front();
    context.scheduler.waitUntilReady(*filling.chunk);
    for (size_t i = 0; i < filling.rows.size(); ++i) {
      table.appendCells(*filling.chunk, filling.rows[i]);
      dropped.push_back(!filling.fitted[i]);
      droppedCount += !filling.fitted[i];
    }
  }
}

void CacheStore::load(int64_t slot, Chunk &chunk, int64_t row,
                      std::vector<Transfer> &transfers) const {
  if (slot < table.size())
    return table.load(slot, chunk, row);
  const Filling &filling = std::ranges::upper_bound(fillings, slot, {}, &Filling::firstSlot)[-1];
  addTransfer(transfers, filling.chunk, filling.rows[slot - filling.firstSlot], row);
}

} // namespace pipec::runtime
