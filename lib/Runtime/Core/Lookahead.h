// Brings the payloads of coming rows into the CPU's cache. After a shuffle each row lies somewhere
// else in memory, and a small one is over before the CPU's own prefetcher has found it.

#ifndef PIPEC_RUNTIME_CORE_LOOKAHEAD_H
#define PIPEC_RUNTIME_CORE_LOOKAHEAD_H

#include "Core/Chunk.h"

#include <algorithm>

namespace pipec::runtime {

class Lookahead {
public:
  Lookahead(const Schema &schema, const Chunk &chunk, std::span<const size_t> fields) {
    for (size_t field : fields)
      if (const ColumnSpec &spec = schema.columns[field]; spec.type.hasPayload())
        columns.push_back({&spec.type, chunk.columns[field].cells(), spec.cellSize,
                           spec.type.isStatic() ? spec.type.denseBytes(spec.type.shape) : 0});
  }

  bool hasPayloads() const { return !columns.empty(); }

  /// How many rows like this one a kernel should run on between calls of `expect`.
  int64_t stripAt(int64_t row) const {
    int64_t bytes = 0;
    for (const PayloadColumn &column : columns)
      bytes += std::max(column.payload(row).size, kCacheLine);
    return std::max<int64_t>(1, kBytesInFlight / std::max(bytes, kCacheLine));
  }

  /// The rows have not failed.
  void expect(int64_t begin, int64_t end) const {
    for (const PayloadColumn &column : columns) {
      for (int64_t row = begin; row < end; ++row) {
        PipecString payload = column.payload(row);
        auto line = reinterpret_cast<uintptr_t>(payload.data);
        uintptr_t last = line + std::min(payload.size, kBytesInFlight);
        // Each is read once, so it should not displace the outputs from the larger caches.
        for (line &= -kCacheLine; line < last; line += kCacheLine)
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the first line starts before the payload.
          __builtin_prefetch(reinterpret_cast<const void *>(line), 0, /*locality=*/0);
      }
    }
  }

private:
  static constexpr int64_t kCacheLine = 64;
  /// A CPU that is asked for more lines at once stands still until some have come.
  static constexpr int64_t kBytesInFlight = 1024;

  struct PayloadColumn {
    PipecString payload(int64_t row) const {
      const std::byte *cell = cells + row * cellSize;
      // Each kind of cell starts with a pointer, and has a word after it or a static size.
      PipecString span = {nullptr, staticBytes};
      std::memcpy(static_cast<void *>(&span.data), cell, sizeof span.data);
      if (!type->isTensor)
        std::memcpy(&span, cell, sizeof span);
      else if (staticBytes == 0)
        span.size = type->denseBytes(type->view(cell).shape());
      return span;
    }

    const Type *type;
    const std::byte *cells;
    size_t cellSize;
    int64_t staticBytes;
  };

  std::vector<PayloadColumn> columns;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_LOOKAHEAD_H
