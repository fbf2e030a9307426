// Moves rows between chunks, without copying their payloads.

#ifndef PIPEC_RUNTIME_CORE_ROWS_H
#define PIPEC_RUNTIME_CORE_ROWS_H

#include "Core/Context.h"

namespace pipec::runtime {

/// A run of rows on its way from one chunk to another.
struct RowTransfer {
  ChunkPtr from;
  int64_t fromRow = 0;
  int64_t toRow = 0;
  int64_t count = 0;
};

/// Appends one row, and extends the last run where it can.
void addTransfer(std::vector<RowTransfer> &transfers, const ChunkPtr &from, int64_t fromRow,
                 int64_t toRow);

/// Copies the marks now, and the fields and failures when they are ready. `schema` must outlive
/// the job.
void transferRows(Context &context, const Schema &schema, std::vector<RowTransfer> transfers,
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

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_ROWS_H
