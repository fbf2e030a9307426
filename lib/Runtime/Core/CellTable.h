// Cells by slot, with those of one slot side by side, since slots are taken in a random order.

#ifndef PIPEC_RUNTIME_CORE_CELL_TABLE_H
#define PIPEC_RUNTIME_CORE_CELL_TABLE_H

#include "Core/Chunk.h"

namespace pipec::runtime {

/// Each function takes as many columns as the table was made with, and passes over the rows whose
/// slot is negative.
class CellTable {
public:
  explicit CellTable(std::span<const ColumnSpec> specs);

  int64_t slotBytes() const { return width; }
  int64_t size() const { return slotCount; }
  /// New slots are not yet written.
  void resize(int64_t slots);
  std::span<std::byte> contents() { return {bytes.get(), static_cast<size_t>(slotCount * width)}; }

  /// Row `firstRow + i` of the columns goes to `slots[i]`, or comes from there.
  void store(std::span<const int64_t> slots, const Column *columns, int64_t firstRow = 0);
  void load(std::span<const int64_t> slots, const Column *columns, int64_t firstRow = 0) const;

private:
  template <typename Copy>
  void forEachCell(std::span<const int64_t> slots, const Column *columns, int64_t firstRow,
                   Copy copy) const;

  std::vector<size_t> sizes;
  int64_t width = 0;
  int64_t slotCount = 0;
  int64_t capacity = 0;
  /// From `realloc`, which grows a large block without copying it or touching what is new.
  std::unique_ptr<std::byte, void (*)(void *)> bytes{nullptr, std::free};
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CELL_TABLE_H
