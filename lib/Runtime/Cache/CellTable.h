// Cells by slot, with those of one slot side by side, since slots are taken in a random order.

#ifndef PIPEC_RUNTIME_CACHE_CELL_TABLE_H
#define PIPEC_RUNTIME_CACHE_CELL_TABLE_H

#include "Core/Chunk.h"

#include <algorithm>

namespace pipec::runtime {

/// Each function takes as many columns as the table was made with.
class CellTable {
public:
  explicit CellTable(std::span<const ColumnSpec> specs) {
    for (const ColumnSpec &spec : specs) {
      sizes.push_back(spec.cellSize);
      width += spec.cellSize;
    }
  }

  int64_t slotBytes() const { return width; }
  void resize(int64_t slots) { bytes.resize(slots * width); }
  std::span<std::byte> contents() { return bytes; }

  void store(int64_t slot, const Column *columns, int64_t row) {
    std::byte *cell = bytes.data() + slot * width;
    for (size_t column = 0; column < sizes.size(); cell += sizes[column++])
      copyCell(cell, columns[column].cells() + row * sizes[column], sizes[column]);
  }

  /// Loads `slots[row]` into each row for which that is not negative.
  void load(std::span<const int64_t> slots, const Column *columns) const {
    constexpr size_t kLookahead = 12;
    for (size_t row = 0; row < slots.size(); ++row) {
      if (row + kLookahead < slots.size() && slots[row + kLookahead] >= 0)
        __builtin_prefetch(bytes.data() + slots[row + kLookahead] * width);
      if (slots[row] < 0)
        continue;
      const std::byte *cell = bytes.data() + slots[row] * width;
      for (size_t column = 0; column < sizes.size(); cell += sizes[column++])
        copyCell(columns[column].cells() + row * sizes[column], cell, sizes[column]);
    }
  }

private:
  std::vector<size_t> sizes;
  int64_t width = 0;
  std::vector<std::byte> bytes;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_CELL_TABLE_H
