// Notes positions in any order, until all are known.

#include "Cache/Recording.h"

#include "Cache/IdentityIndex.h"

#include <utility>

namespace pipec::runtime {

Recording::Recording(Context &context, Allowance &allowance, const Schema &schema,
                     bool keepsOrigins, std::optional<int64_t> length)
    : context(context), allowance(allowance), schema(schema), keepsOrigins(keepsOrigins),
      length(length), knowsEnding(!schema.marks.skips),
      marks(std::span(schema.columns)
                .subspan(schema.fieldCount,
                         schema.marks.count() + (keepsOrigins ? schema.origins().size() : 0))) {}

bool Recording::charge(int64_t bytes) {
  if (!allowance.take(bytes))
    return false;
  chargedBytes += bytes;
  context.counters.cacheBytes += bytes;
  return true;
}

bool Recording::extendTo(int64_t positions) {
  if (positions <= std::ssize(slotAt))
    return true;
  if (!charge(saturatingProduct(positions - std::ssize(slotAt), positionBytes())))
    return false;
  slotAt.resize(positions, kNoSlot);
  marks.resize(positions);
  return true;
}

bool Recording::note(const Request &request, const Chunk &chunk, std::span<const int64_t> slots) {
  if (chunk.rows > 0) {
    int64_t last = request.picks ? std::ranges::max(std::span(request.picks, chunk.rows))
                                 : request.start + chunk.rows - 1;
    if (!extendTo(last + 1))
      return false;
    const Column *columns =
        chunk.columns.data() + chunk.columns.size() - (schema.columns.size() - schema.fieldCount);
    for (int64_t row = 0; row < chunk.rows; ++row) {
      int64_t position = request.position(row);
      known += std::exchange(slotAt[position], slots.empty() ? 0 : slots[row]) == kNoSlot;
      marks.store({&position, 1}, columns, row);
    }
  }
  // An empty chunk may answer a request from beyond the end.
  if (chunk.isLast && !chunk.breakage && (chunk.rows > 0 || request.start <= std::ssize(slotAt))) {
    length = request.start + chunk.rows;
    skipsAtEnd = std::max(skipsAtEnd, chunk.skipsAtEnd);
    knowsEnding = true;
  }
  return true;
}

ChunkPtr Recording::replay(const Request &request, std::vector<int64_t> &slots) const {
  context.scheduler.throwIfCancelled();
  ChunkPtr chunk = Chunk::allocate(*context.pool, schema, request.rowsWithin(known));
  chunk->isLast = chunk->rows < request.count;
  chunk->skipsAtEnd = chunk->isLast && request.start <= known ? skipsAtEnd : 0;
  slots.resize(chunk->rows);
  for (int64_t row = 0; row < chunk->rows; ++row)
    slots[row] = request.position(row);
  marks.load(slots, chunk->columns.data() + schema.fieldCount);
  for (int64_t &slot : slots)
    slot = slotAt[slot];
  for (size_t origin = schema.firstOrigin(); origin < schema.columns.size() && !keepsOrigins;
       ++origin)
    std::fill_n(chunk->columns[origin].cells<int64_t>(), chunk->rows, kNoHandle);
  return chunk;
}

std::string Recording::save() {
  std::string saved(reinterpret_cast<const char *>(&skipsAtEnd), sizeof skipsAtEnd);
  std::span<const std::byte> cells = marks.contents();
  return saved.append(reinterpret_cast<const char *>(cells.data()), cells.size());
}

bool Recording::restore(std::string_view saved) {
  if (saved.size() < sizeof skipsAtEnd)
    return false;
  std::string_view cells = saved.substr(sizeof skipsAtEnd);
  int64_t positions = std::ssize(cells) / marks.slotBytes();
  if (!extendTo(positions) || cells.size() != marks.contents().size())
    return false;
  std::memcpy(&skipsAtEnd, saved.data(), sizeof skipsAtEnd);
  std::ranges::copy(std::as_bytes(std::span(cells)), marks.contents().begin());
  std::ranges::fill(slotAt, 0);
  length = known = positions;
  knowsEnding = true;
  return true;
}

} // namespace pipec::runtime
