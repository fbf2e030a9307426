// Under AddressSanitizer, only what a pool or an arena has handed out may be touched.

#include "Core/BufferPool.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <gtest/gtest.h>

#ifdef __SANITIZE_ADDRESS__

namespace pipec::runtime {
namespace {

/// Whether just these bytes are free of poison.
bool isHandedOut(void *start, int64_t bytes) {
  return __asan_region_is_poisoned(start, bytes + 1) == static_cast<char *>(start) + bytes;
}

TEST(Poison, SurroundsABufferAndCoversItOnceItReturns) {
  auto pool = std::make_shared<BufferPool>(1 << 22);
  for (int64_t bytes : {1, 64, 1000, 1 << 20}) {
    std::optional<Buffer> buffer = pool->allocate(bytes);
    std::byte *data = buffer->data();
    EXPECT_TRUE(isHandedOut(data, bytes)) << bytes;
    buffer.reset();
    EXPECT_TRUE(isHandedOut(data, 0)) << bytes;
  }
}

TEST(Poison, LiesBetweenTheAllocationsOfAnArena) {
  auto pool = std::make_shared<BufferPool>(1 << 20);
  Arena arena(*pool, 1 << 10, 1 << 10);
  std::byte *first = arena.allocate(5, 1), *second = arena.allocate(64, 64);
  arena.allocate(8, 8);
  EXPECT_TRUE(isHandedOut(first, 5));
  EXPECT_TRUE(isHandedOut(second, 64));
  arena.reset();
  EXPECT_TRUE(isHandedOut(second, 0));
}

TEST(Poison, FollowsWhatIsReservedOfAScratchBuffer) {
  ScratchBuffer buffer;
  for (int64_t bytes : {1000, 10, 1100})
    EXPECT_TRUE(isHandedOut(buffer.reserve<char>(bytes), bytes)) << bytes;
}

} // namespace
} // namespace pipec::runtime

#endif
