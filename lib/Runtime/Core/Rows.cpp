// Copies cells, and shares what they point to.

#include "Core/Rows.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace pipec::runtime {
namespace {

void copyCells(const Schema &schema, size_t column, const RowTransfer &transfer, Chunk &target) {
  copyCell(target.cell(schema, column, transfer.toRow),
           transfer.from->cell(schema, column, transfer.fromRow),
           transfer.count * schema.columns[column].cellSize);
}

void gatherCells(const Schema &schema, size_t column, const Chunk &from,
                 std::span<const int64_t> rows, Chunk &to) {
  size_t size = schema.columns[column].cellSize;
  const std::byte *cells = from.columns[column].cells();
  std::byte *target = to.columns[column].cells();
  for (int64_t row : rows) {
    copyCell(target, cells + row * size, size);
    target += size;
  }
}

} // namespace

void addTransfer(std::vector<RowTransfer> &transfers, const ChunkPtr &from, int64_t fromRow,
                 int64_t toRow) {
  RowTransfer *last = transfers.empty() ? nullptr : &transfers.back();
  if (last && last->from == from && last->fromRow + last->count == fromRow &&
      last->toRow + last->count == toRow)
    ++last->count;
  else
    transfers.push_back({from, fromRow, toRow, 1});
}

void transferRows(Context &context, const Schema &schema, std::vector<RowTransfer> transfers,
                  const ChunkPtr &target) {
  if (transfers.empty())
    return;
  std::vector<ChunkPtr> inputs;
  for (const RowTransfer &transfer : transfers) {
    for (size_t mark = schema.fieldCount; mark < schema.columns.size(); ++mark)
      copyCells(schema, mark, transfer, *target);
    if (inputs.empty() || inputs.back() != transfer.from)
      inputs.push_back(transfer.from);
  }
  auto copyFields = [&schema, transfers = std::move(transfers), &chunk = *target] {
    for (const RowTransfer &transfer : transfers) {
      chunk.inheritFailures(*transfer.from, transfer.fromRow, transfer.toRow, transfer.count);
      for (size_t field = 0; field < schema.fieldCount; ++field) {
        copyCells(schema, field, transfer, chunk);
        if (const auto &payloads = transfer.from->columns[field].payloads;
            payloads && !payloads->empty())
          chunk.columns[field].payloads->borrow(payloads);
      }
    }
  };
  context.scheduler.submit(Lane::Immediate, inputs, target, std::move(copyFields));
}

ChunkPtr selectRows(Context &context, const Schema &schema, const ChunkPtr &chunk,
                    std::span<const int64_t> rows) {
  ChunkPtr output = Chunk::allocate(*context.pool, schema, std::ssize(rows));
  output->endLike(*chunk);
  if (rows.empty())
    return output;
  for (size_t column = schema.fieldCount; column < schema.columns.size(); ++column)
    gatherCells(schema, column, *chunk, rows, *output);
  for (size_t field = 0; field < schema.fieldCount; ++field)
    output->columns[field].payloads = chunk->columns[field].payloads;
  auto copyFields = [&schema, chunk, rows = std::vector(rows.begin(), rows.end()), &to = *output] {
    for (size_t field = 0; field < schema.fieldCount; ++field)
      gatherCells(schema, field, *chunk, rows, to);
    for (int64_t row = 0; chunk->hasFailures() && row < to.rows; ++row)
      to.inheritFailures(*chunk, rows[row], row, 1);
  };
  context.scheduler.submit(Lane::Immediate, {&chunk, 1}, output, std::move(copyFields));
  return output;
}

ChunkPtr joinChunks(Context &context, const Schema &schema, const std::vector<ChunkPtr> &chunks) {
  if (chunks.size() == 1)
    return chunks[0];
  std::vector<RowTransfer> transfers;
  int64_t rows = 0;
  for (const ChunkPtr &chunk : chunks) {
    if (chunk->rows > 0)
      transfers.push_back({chunk, 0, rows, chunk->rows});
    rows += chunk->rows;
  }
  ChunkPtr output = Chunk::allocate(*context.pool, schema, rows);
  output->endLike(*chunks.back());
  transferRows(context, schema, std::move(transfers), output);
  return output;
}

ChunkPtr conformChunk(Context &context, const Schema &from, const Schema &to,
                      const ChunkPtr &chunk) {
  ChunkPtr output = Chunk::like(*chunk);
  if (chunk->rows == 0)
    return output;
  output->columns.reserve(to.columns.size());
  output->columns.assign(chunk->columns.begin(), chunk->columns.begin() + to.fieldCount);
  output->allocateMarks(*context.pool, to);
  for (int64_t row = 0; row < chunk->rows && to.marks.count() > 0; ++row)
    output->setMarks(to, row, chunk->marks(from, row));
  std::span<const ColumnSpec> known = from.origins();
  for (const ColumnSpec &origin : to.origins()) {
    size_t index = std::ranges::find(known, origin.source, &ColumnSpec::source) - known.begin();
    if (index < known.size()) {
      output->columns.push_back(chunk->columns[from.firstOrigin() + index]);
      continue;
    }
    output->columns.push_back(Column::allocate(*context.pool, origin, chunk->rows));
    std::fill_n(output->columns.back().cells<int64_t>(), chunk->rows, kNoHandle);
  }
  context.scheduler.submit(Lane::Immediate, {&chunk, 1}, output, [chunk, &target = *output] {
    target.inheritFailures(*chunk, 0, 0, chunk->rows);
  });
  return output;
}

ChunkPtr detachRows(Context &context, const Schema &schema, const Chunk &chunk,
                    std::span<const int64_t> rows) {
  ChunkPtr copy = Chunk::allocate(*context.pool, schema, std::ssize(rows));
  for (size_t column = 0; column < schema.columns.size(); ++column)
    gatherCells(schema, column, chunk, rows, *copy);
  int64_t total = 0;
  for (int64_t row : rows)
    total += chunk.failure(row) ? 0 : payloadBytes(schema, chunk, row);
  Arena arena(*context.pool, total, context.pool->budget() / 2);
  for (int64_t to = 0; to < copy->rows; ++to) {
    if (chunk.failure(rows[to]))
      copy->inheritFailures(chunk, rows[to], to, 1);
    else
      copyRowDeeply(schema, chunk, rows[to], *copy, to,
                    arena.allocate(payloadBytes(schema, chunk, rows[to]), alignof(int64_t)));
  }
  copy->adopt(arena);
  return copy;
}

ChunkPtr detachRun(Context &context, const Schema &schema, const Chunk &chunk, int64_t first,
                   int64_t count) {
  std::vector<int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return detachRows(context, schema, chunk, rows);
}

bool ownsPayloads(const Chunk &chunk) {
  return std::ranges::any_of(chunk.columns, [](const Column &column) {
    return column.payloads && !column.payloads->empty();
  });
}

} // namespace pipec::runtime
