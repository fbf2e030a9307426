// Moves rows between chunks, and holds them, without copying their payloads.

#ifndef PIPEC_RUNTIME_STAGES_ROWS_H
#define PIPEC_RUNTIME_STAGES_ROWS_H

#include "Core/Context.h"

namespace pipec::runtime {

/// A run of rows on its way from one chunk to another.
struct Transfer {
  ChunkPtr from;
  int64_t fromRow = 0;
  int64_t toRow = 0;
  int64_t count = 0;
};

/// Appends one row, and extends the last run where it can.
void addTransfer(std::vector<Transfer> &transfers, const ChunkPtr &from, int64_t fromRow,
                 int64_t toRow);

/// Copies the marks now, and the fields and failures when they are ready. `schema` must outlive
/// the job.
void transferRows(Context &context, const Schema &schema, std::vector<Transfer> transfers,
                  const ChunkPtr &target);

/// The given rows of a chunk, which need not be ready, with its ending. `schema` must outlive the
/// job, here and below.
ChunkPtr selectRows(Context &context, const Schema &schema, const ChunkPtr &chunk,
                    std::span<const int64_t> rows);

/// The rows of the chunks one after another, with the ending of the last. There is at least one.
ChunkPtr joinChunks(Context &context, const Schema &schema, const std::vector<ChunkPtr> &chunks);

/// A chunk of the schema `to` that shares the fields of `chunk`, and has marks of its own, which
/// start as a copy and may be changed. An origin that `from` lacks is kNoHandle.
ChunkPtr conformChunk(Context &context, const Schema &from, const Schema &to,
                      const ChunkPtr &chunk);

/// A copy of some rows of a ready chunk that keeps none of its memory alive. It has no ending.
ChunkPtr detachRows(Context &context, const Schema &schema, const Chunk &chunk,
                    std::span<const int64_t> rows);
ChunkPtr detachRun(Context &context, const Schema &schema, const Chunk &chunk, int64_t first,
                   int64_t count);

/// Whether the cells of a ready chunk point to memory that it keeps alive.
bool ownsPayloads(const Chunk &chunk);

/// Ready rows, each with its cells side by side, since they are taken in a random order.
class RowTable {
public:
  static constexpr int64_t kLookahead = 12;

  explicit RowTable(const Schema &schema);

  int64_t size() const { return rows; }
  /// What it takes to hold one row, beside its payload.
  int64_t slotBytes() const;

  /// Overwrites a slot, or adds one if `slot` is the size.
  void store(int64_t slot, const Chunk &chunk, int64_t row);

  /// Starts to bring a slot into the CPU's cache. Call it `kLookahead` loads early.
  void expect(int64_t slot) const {
    __builtin_prefetch(cells.get() + slot * rowBytes);
    __builtin_prefetch(cells.get() + (slot + 1) * rowBytes - (rowBytes > 0));
  }
  void load(int64_t slot, Chunk &chunk, int64_t row) const;
  /// Drops what keeps a slot's payload alive.
  void release(int64_t slot);
  /// Moves the last row into a released slot.
  void fillFromEnd(int64_t slot);
  void clear();

private:
  void storeCells(int64_t slot, const Chunk &chunk, int64_t row);

  std::vector<size_t> cellSizes;
  std::vector<size_t> payloadColumns;
  const int64_t rowBytes;
  int64_t rows = 0;
  /// From `realloc`, which grows a large block without copying it or touching what is new.
  std::unique_ptr<std::byte, void (*)(void *)> cells{nullptr, std::free};
  int64_t capacity = 0;
  /// For each slot, one for each payload column. Only as long as the last that is not null needs.
  std::vector<std::shared_ptr<Payloads>> owners;
  std::map<int64_t, Failure> failures;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_ROWS_H
