// Lays out a kernel's results as Abi.h says.

#include "Core/Results.h"

#include <algorithm>

namespace pipec::runtime {

Results::Results(BufferPool &pool, const std::vector<Type> &types, int64_t rows,
                 NumberMemory *numbers, Binding binding)
    : pool(pool), types(types), rows(rows), numbers(numbers) {
  storage.reserve(types.size());
  for (const Type &type : types) {
    Storage &result = storage.emplace_back();
    if (type.isStatic())
      result.denseRowBytes = type.denseBytes(type.shape);
    if (type.isTensor && type.isStatic()) {
      result.column.payloads = std::make_shared<Payloads>();
      int64_t bytes = saturatingProduct(rows, result.denseRowBytes);
      result.isReserved = binding == Binding::Late && !numbers;
      result.dense = result.isReserved ? result.column.payloads->adopt(pool.reserve(bytes))
                                       : allocatePayload(storage.size() - 1, bytes);
      continue;
    }
    result.column = Column::allocate(pool, ColumnSpec::of(type), rows);
    if (!type.isTensor)
      result.dense = result.column.cells();
  }
}

int64_t Results::rowBytes(const std::vector<Type> &types) {
  int64_t total = 0;
  for (const Type &type : types) {
    int64_t bytes = type.isStatic() ? type.denseBytes(type.shape) : type.cellSize();
    total += std::min(bytes, INT64_MAX - total);
  }
  return total;
}

void Results::bindMemory() {
  std::lock_guard lock(bindingMutex);
  for (Storage &result : storage)
    if (result.isReserved && !result.dense)
      result.dense = result.column.payloads->bindFirst();
}

std::byte *Results::dense(size_t result) const { return storage[result].dense; }

std::byte *Results::allocate(size_t result, int64_t row, std::span<const int64_t> extents,
                             Arena &lasting, Arena &scratch) {
  std::byte *memory = place(result, row, extents, lasting, scratch);
  const Type &type = types[result];
  type.setCell(storage[result].column.cells() + row * type.cellSize(), memory, extents);
  return memory;
}

std::byte *Results::place(size_t result, int64_t row, std::span<const int64_t> extents,
                          Arena &lasting, Arena &scratch) {
  int64_t bytes = types[result].denseBytes(extents);
  if (!numbers)
    return lasting.allocate(bytes, PIPEC_ALIGNMENT);
  lasting.count(bytes);
  return allocatePayload(result, bytes);
}

std::byte *Results::allocatePayload(size_t result, int64_t bytes) {
  Payloads &owner = *payloads(result);
  return numbers && types[result].isNumberTensor() ? numbers->allocate(bytes, owner)
                                                   : owner.adopt(pool.allocate(bytes));
}

Tensor Results::value(size_t result, int64_t row) const {
  const Type &type = types[result];
  const Storage &stored = storage[result];
  if (stored.dense)
    return {type.scalar, type.shape, stored.dense + row * stored.denseRowBytes};
  return type.view(stored.column.cells() + row * type.cellSize());
}

const std::shared_ptr<Payloads> &Results::payloads(size_t result) const {
  return storage[result].column.payloads;
}

Column Results::column(size_t result) const {
  const Storage &stored = storage[result];
  if (stored.column.buffer)
    return stored.column;
  const Type &type = types[result];
  Column column{std::make_shared<Buffer>(pool.allocate(rows * type.cellSize())),
                stored.column.payloads};
  for (int64_t row = 0; row < rows; ++row)
    type.setCell(column.cells() + row * type.cellSize(), stored.dense + row * stored.denseRowBytes,
                 type.shape);
  return column;
}

} // namespace pipec::runtime
