// The memory that a kernel writes its rows to.

#ifndef PIPEC_RUNTIME_CORE_RESULTS_H
#define PIPEC_RUNTIME_CORE_RESULTS_H

#include "Core/Chunk.h"

namespace pipec::runtime {

/// Another place than the pool for tensors of numbers: pinned memory, or a GPU's.
class NumberMemory {
public:
  virtual ~NumberMemory() = default;
  /// The memory lasts as long as `owner`. Throws Error.
  virtual std::byte *allocate(int64_t bytes, Payloads &owner) = 0;
};

/// Holds the results of a kernel for a number of rows. Jobs may write different rows at once.
class Results {
public:
  /// When static tensors get their memory. Late ones have no `column`.
  enum class Binding { Early, Late };

  /// `types` and `numbers` must outlive it.
  Results(BufferPool &pool, const std::vector<Type> &types, int64_t rows,
          NumberMemory *numbers = nullptr, Binding binding = Binding::Early);
  virtual ~Results() = default;

  /// What the constructor allocates for each row.
  static int64_t rowBytes(const std::vector<Type> &types);

  /// Each job calls it before it writes. Throws Error.
  void bindMemory();

  /// Row after row of elements, or null where the type has a `?` extent.
  std::byte *dense(size_t result) const;
  /// Finds room for one row of such a type, from the job's own arenas if need be.
  std::byte *allocate(size_t result, int64_t row, std::span<const int64_t> extents, Arena &lasting,
                      Arena &scratch);
  /// A row that has been written.
  Tensor value(size_t result, int64_t row) const;
  const std::shared_ptr<Payloads> &payloads(size_t result) const;

  /// A column with a cell for each row. It is valid once the rows are written.
  Column column(size_t result) const;

  virtual void fail(int64_t row, const Failure &failure) = 0;

protected:
  virtual std::byte *place(size_t result, int64_t row, std::span<const int64_t> extents,
                           Arena &lasting, Arena &scratch);
  /// Memory that the result's payloads own.
  std::byte *allocatePayload(size_t result, int64_t bytes);
  /// Hands over the dense memory of a scalar or string result, which stays where it is.
  Buffer takeCells(size_t result) { return std::move(*storage[result].column.buffer); }

  BufferPool &pool;
  const std::vector<Type> &types;
  const int64_t rows;

private:
  struct Storage {
    std::byte *dense = nullptr;
    bool isReserved = false;
    int64_t denseRowBytes = 0;
    /// The cells, unless the type is a static tensor.
    Column column;
  };
  NumberMemory *const numbers;
  std::vector<Storage> storage;
  std::mutex bindingMutex;
};

/// Results that become the fields of one chunk, row for row.
class ChunkResults final : public Results {
public:
  ChunkResults(BufferPool &pool, const std::vector<Type> &types, Chunk &chunk,
               NumberMemory *numbers = nullptr)
      : Results(pool, types, chunk.rows, numbers), chunk(chunk) {}

  void fail(int64_t row, const Failure &failure) override { chunk.fail(row, failure); }

private:
  Chunk &chunk;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_RESULTS_H
