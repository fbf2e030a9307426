// Copies a block of rows one column at a time, so that each copy has a constant size.

#include "Core/CellTable.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

/// The slots of a block stay in the CPU's first cache, while those of the next are fetched.
constexpr size_t kBlockRows = 32;

template <size_t Size>
using Constant = std::integral_constant<size_t, Size>;

} // namespace

CellTable::CellTable(std::span<const ColumnSpec> specs) {
  for (const ColumnSpec &spec : specs) {
    sizes.push_back(spec.cellSize);
    width += spec.cellSize;
  }
}

void CellTable::resize(int64_t slots) {
  if (slots > capacity) {
    int64_t room = std::max(slots, 2 * capacity);
    void *grown = std::realloc(bytes.get(), std::max<int64_t>(room * width, 1));
    if (!grown)
      throw std::bad_alloc();
    std::ignore = bytes.release();
    bytes.reset(static_cast<std::byte *>(grown));
    capacity = room;
  }
  slotCount = slots;
}

template <typename Copy>
void CellTable::forEachCell(std::span<const int64_t> slots, const Column *columns, int64_t firstRow,
                            Copy copy) const {
  const int64_t stride = width;
  for (size_t first = 0; first < slots.size(); first += kBlockRows) {
    std::span block = slots.subspan(first, std::min(kBlockRows, slots.size() - first));
    std::byte *table = bytes.get();
    for (size_t next = first + block.size(); next < std::min(first + 2 * kBlockRows, slots.size());
         ++next) {
      const std::byte *slot = table + std::max<int64_t>(slots[next], 0) * stride;
      __builtin_prefetch(slot);
      __builtin_prefetch(slot + stride - (stride > 0));
    }
    for (size_t column = 0; column < sizes.size(); table += sizes[column++]) {
      auto copyBlock = [&, table](auto size) {
        std::byte *cell = columns[column].cells() + (firstRow + first) * size;
        for (int64_t slot : block) {
          if (slot >= 0)
            copy(table + slot * stride, cell, size);
          cell += size;
        }
      };
      switch (sizes[column]) {
      case 4:
        copyBlock(Constant<4>());
        break;
      case 8:
        copyBlock(Constant<8>());
        break;
      case 16:
        copyBlock(Constant<16>());
        break;
      default:
        copyBlock(sizes[column]);
      }
    }
  }
}

void CellTable::store(std::span<const int64_t> slots, const Column *columns, int64_t firstRow) {
  forEachCell(slots, columns, firstRow, [](std::byte *slot, const std::byte *cell, size_t size) {
    std::memcpy(slot, cell, size);
  });
}

void CellTable::load(std::span<const int64_t> slots, const Column *columns,
                     int64_t firstRow) const {
  forEachCell(slots, columns, firstRow, [](const std::byte *slot, std::byte *cell, size_t size) {
    std::memcpy(cell, slot, size);
  });
}

} // namespace pipec::runtime
