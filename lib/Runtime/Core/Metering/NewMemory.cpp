// Writes one byte to each page.

#include "Core/Metering/NewMemory.h"

namespace pipec::runtime {

void touchNewMemory(const Meter &meter, const Results &results, const std::vector<Type> &types,
                    int64_t first, int64_t rows, int64_t poolBytes) {
  constexpr int64_t kPageBytes = 4096, kLeastBytes = 16 * kPageBytes, kPoolsTouched = 4;
  for (size_t result = 0; result < types.size(); ++result) {
    const Type &type = types[result];
    if (!type.isNumberTensor() || !type.isStatic() || !results.dense(result))
      continue;
    int64_t rowBytes = type.denseBytes(type.shape), bytes = rows * rowBytes;
    if (bytes < kLeastBytes || meter.paging->bytes / kPoolsTouched > poolBytes)
      continue;
    Charge charge(meter.paging);
    Charge::noteBytes(bytes);
    volatile std::byte *start = results.dense(result) + first * rowBytes;
    for (int64_t at = 0; at < bytes; at += kPageBytes)
      start[at] = std::byte{0};
    start[bytes - 1] = std::byte{0};
  }
}

} // namespace pipec::runtime
