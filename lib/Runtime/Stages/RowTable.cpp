// A row that has not failed, and whose payload a cache or a source keeps, is only its cells.

#include "Stages/RowTable.h"

namespace pipec::runtime {

RowTable::RowTable(const Schema &schema) : cells(schema.columns) {
  for (size_t column = 0; column < schema.columns.size(); ++column)
    if (schema.columns[column].type.hasPayload())
      payloadColumns.push_back(column);
}

int64_t RowTable::slotBytes() const {
  return cells.slotBytes() + payloadColumns.size() * sizeof(std::shared_ptr<Payloads>);
}

void RowTable::store(std::span<const int64_t> slots, const Chunk &chunk, int64_t firstRow) {
  cells.store(slots, chunk.columns.data(), firstRow);
  for (size_t row = 0; row < slots.size() && chunk.hasFailures(); ++row)
    if (Failure failure = chunk.failure(firstRow + row))
      failures[slots[row]] = std::move(failure);
  size_t width = payloadColumns.size();
  for (size_t i = 0; i < width; ++i) {
    const std::shared_ptr<Payloads> &payloads = chunk.columns[payloadColumns[i]].payloads;
    if (!payloads || payloads->empty())
      continue;
    owners.resize(size() * width);
    for (int64_t slot : slots)
      owners[slot * width + i] = payloads;
  }
}

void RowTable::moveOut(std::span<const int64_t> slots, Chunk &chunk, int64_t firstRow) {
  cells.load(slots, chunk.columns.data(), firstRow);
  for (size_t row = 0; row < slots.size() && !failures.empty(); ++row)
    if (auto failed = failures.extract(slots[row]))
      chunk.fail(firstRow + row, failed.mapped());
  size_t width = payloadColumns.size();
  for (size_t i = 0; i < width && !owners.empty(); ++i)
    for (int64_t slot : slots)
      if (slot * width < owners.size())
        chunk.columns[payloadColumns[i]].payloads->borrow(std::move(owners[slot * width + i]));
}

void RowTable::clear() {
  cells.resize(0);
  owners.clear();
  failures.clear();
}

} // namespace pipec::runtime
