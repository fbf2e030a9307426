// The test driver's memory and copies. A device block ends at a guard page, and is itself closed to
// the host. Two uses that no event orders are a violation, whichever way they would have run.

#include "TestDriver.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <sys/mman.h>

namespace testdriver {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kAlignment = 256;
constexpr int64_t kDefaultMemory = int64_t{4} << 30;
constexpr std::byte kPoison{0xCD};

size_t roundUp(size_t value, size_t step) { return (value + step - 1) / step * step; }
std::byte *pointer(CUdeviceptr address) { return std::bit_cast<std::byte *>(address); }

/// The pages of a device block, between its guards.
std::byte *firstPage(const Block &block) {
  return block.data - std::bit_cast<uintptr_t>(block.data) % kPage;
}
size_t pageBytes(const Block &block) { return roundUp(block.size, kPage); }

size_t freeBytes() {
  size_t bytes = setting("memory", kDefaultMemory);
  for (const auto &[data, block] : state().deviceBlocks)
    bytes -= block.size;
  return bytes;
}

Block &deviceBlock(const Call &call, CUdeviceptr address, size_t size) {
  Block *block = findBlock(state().deviceBlocks, pointer(address), size);
  call.require(block, "the bytes are not within one block of device memory");
  call.require(block->context == call.context(), "the memory is of another context");
  return *block;
}

size_t hashOf(const void *data, size_t size) {
  return std::hash<std::string_view>()({static_cast<const char *>(data), size});
}

bool followsAll(const Clock &clock, const Clock &uses) {
  return std::ranges::all_of(uses.ticks,
                             [&](const auto &use) { return clock.follows(use.first, use.second); });
}

/// Queues work that writes one device block and reads another. Either may be null.
CUresult enqueueAccess(const Call &call, CUstream handle, Block *written, Block *read,
                       std::function<void()> run) {
  CUstream stream = call.stream(handle);
  std::vector<Block *> blocks = {written, read};
  std::erase(blocks, nullptr);
  enqueue(stream, [blocks, run = std::move(run)] { withAccess(blocks, run); });
  for (Block *block : blocks)
    noteUse(call, *block, stream, block == written);
  return call.context()->crash;
}

} // namespace

Block *findBlock(Blocks &blocks, const void *data, size_t size) {
  const auto *start = static_cast<const std::byte *>(data);
  auto next = blocks.upper_bound(start);
  if (next == blocks.begin())
    return nullptr;
  Block &block = std::prev(next)->second;
  return start - block.data + size <= block.size ? &block : nullptr;
}

void noteUse(const Call &call, Block &block, CUstream stream, bool writes) {
  call.require(followsAll(stream->clock, block.writes),
               "device memory is used, but no event orders that after another stream's write");
  call.require(
      !writes || followsAll(stream->clock, block.reads),
      "device memory is overwritten, but no event orders that after another stream's read");
  (writes ? block.writes : block.reads).ticks[stream] = stream->clock.ticks[stream];
}

void withAccess(const std::vector<Block *> &blocks, const std::function<void()> &run) {
  for (const Block *block : blocks)
    mprotect(firstPage(*block), pageBytes(*block), PROT_READ | PROT_WRITE);
  run();
  // A block need not start at a page, so poison guards what lies before it.
  for (const Block *block : blocks)
    if (std::any_of(firstPage(*block), block->data, [](std::byte byte) { return byte != kPoison; }))
      violation("a kernel wrote before the start of a block");
  for (const Block *block : blocks)
    mprotect(firstPage(*block), pageBytes(*block), PROT_NONE);
}

} // namespace testdriver

using namespace testdriver;

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  return serve(__func__, [&](Call &call) {
    call.context();
    *free = freeBytes();
    *total = setting("memory", kDefaultMemory);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  return serve(__func__, [&](Call &call) {
    call.require(size > 0, "the size is 0");
    if (size > freeBytes())
      return CUDA_ERROR_OUT_OF_MEMORY;
    Block block{.context = call.context(), .size = size};
    auto *pages = static_cast<std::byte *>(
        mmap(nullptr, pageBytes(block) + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    block.data = pages + kPage + pageBytes(block) - roundUp(size, kAlignment);
    withAccess({&block}, [&] { std::fill_n(firstPage(block), pageBytes(block), kPoison); });
    state().deviceBlocks[block.data] = block;
    *address = std::bit_cast<CUdeviceptr>(block.data);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return serve(__func__, [&](Call &call) {
    Block &block = deviceBlock(call, address, 1);
    call.require(block.data == pointer(address), "that is not the start of a block");
    call.require(followsAll(state().host, block.writes) && followsAll(state().host, block.reads),
                 "the host has not waited for the work that uses the block");
    // The addresses stay taken, so that a stale pointer never finds another block.
    madvise(firstPage(block), pageBytes(block), MADV_DONTNEED);
    state().deviceBlocks.erase(pointer(address));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostRegister(void *data, size_t size, unsigned flags) {
  return serve(__func__, [&](Call &call) {
    auto *start = static_cast<std::byte *>(data);
    call.require(std::bit_cast<uintptr_t>(data) % kPage == 0 && size % kPage == 0 && size > 0,
                 "the range is not whole pages");
    for (const auto &[other, block] : state().pinnedBlocks)
      call.require(other >= start + size || other + block.size <= start,
                   "it is registered already");
    state().pinnedBlocks[start] = {call.context(), start, size};
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void *data) {
  return serve(__func__, [&](Call &call) {
    Block *block = findBlock(state().pinnedBlocks, data, 1);
    call.require(block && block->data == data && block->context == call.context(),
                 "it is not registered");
    call.require(block->pendingUses == 0, "a copy still uses it");
    state().pinnedBlocks.erase(static_cast<std::byte *>(data));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t size, CUstream stream) {
  return serve(__func__, [&](Call &call) {
    Block &block = deviceBlock(call, target, size);
    Block *pinned = findBlock(state().pinnedBlocks, source, size);
    if (!pinned) {
      call.require(setting("may_page", 0), "the source is not pinned, so the copy is not async");
      return enqueueAccess(call, stream, &block, nullptr,
                           [=, bytes = std::string(static_cast<const char *>(source), size)] {
                             std::memcpy(pointer(target), bytes.data(), size);
                           });
    }
    ++pinned->pendingUses;
    return enqueueAccess(call, stream, &block, nullptr, [=, hash = hashOf(source, size)] {
      if (hashOf(source, size) != hash)
        violation("pinned memory changed before the copy from it had run");
      std::memcpy(pointer(target), source, size);
      --pinned->pendingUses;
    });
  });
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t size, CUstream stream) {
  return serve(__func__, [&](Call &call) {
    Block *pinned = findBlock(state().pinnedBlocks, target, size);
    if (pinned)
      ++pinned->pendingUses;
    std::fill_n(static_cast<std::byte *>(target), size, kPoison);
    return enqueueAccess(call, stream, nullptr, &deviceBlock(call, source, size), [=] {
      std::memcpy(target, pointer(source), size);
      if (pinned)
        --pinned->pendingUses;
    });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return serve(__func__, [&](Call &call) {
    return enqueueAccess(call, stream, &deviceBlock(call, target, size),
                         &deviceBlock(call, source, size),
                         [=] { std::memcpy(pointer(target), pointer(source), size); });
  });
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  return serve(__func__, [&](Call &call) {
    call.require(target % sizeof value == 0, "the target is not aligned");
    return enqueueAccess(call, stream, &deviceBlock(call, target, count * sizeof value), nullptr,
                         [=] { std::fill_n(std::bit_cast<unsigned *>(target), count, value); });
  });
}

CUresult cuMemHostAlloc(void **data, size_t size, unsigned flags) {
  *data = std::aligned_alloc(kPage, roundUp(size, kPage));
  return cuMemHostRegister(*data, roundUp(size, kPage), flags);
}

CUresult cuMemFreeHost(void *data) {
  CUresult result = cuMemHostUnregister(data);
  std::free(data);
  return result;
}
