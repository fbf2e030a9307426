// Ready rows that wait to be taken in a random order.

#ifndef PIPEC_RUNTIME_STAGES_ROW_TABLE_H
#define PIPEC_RUNTIME_STAGES_ROW_TABLE_H

#include "Core/CellTable.h"

namespace pipec::runtime {

/// It keeps the payloads of its rows alive, and copies none.
class RowTable {
public:
  explicit RowTable(const Schema &schema);

  /// The slots, whether or not they hold a row.
  int64_t size() const { return cells.size(); }
  /// What it takes to hold one row, beside its payload.
  int64_t slotBytes() const;
  void grow(int64_t slots) { cells.resize(size() + slots); }

  /// Puts the rows of `chunk` from `firstRow` on into empty slots.
  void store(std::span<const int64_t> slots, const Chunk &chunk, int64_t firstRow);
  /// The reverse, after which the slots are empty.
  void moveOut(std::span<const int64_t> slots, Chunk &chunk, int64_t firstRow);
  void clear();

private:
  CellTable cells;
  std::vector<size_t> payloadColumns;
  /// For each slot, one for each payload column. Empty until a row has an owner.
  std::vector<std::shared_ptr<Payloads>> owners;
  std::map<int64_t, Failure> failures;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_ROW_TABLE_H
