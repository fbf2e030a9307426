// Copies tensors from where the batch stage wrote them. Any others are gathered in the ring first.

#include "Cuda/Shipment.h"

#include <algorithm>
#include <utility>

namespace pipec::runtime::cuda {
namespace {

constexpr int64_t kFirstStagingBlock = 4 << 10;
constexpr int64_t kLargestStagingBlock = 128 << 10;
/// Below this, gathering several tensors takes less time than a call of the driver for each.
constexpr int64_t kSmallestLoneCopy = 16 << 10;

int64_t aligned(int64_t bytes) { return ceilDivide(bytes, kDeviceAlignment) * kDeviceAlignment; }

} // namespace

Shipment::Shipment(Context &context, PinnedRing &ring, Module *module, std::shared_ptr<Lease> lease,
                   ChunkPtr input)
    : context(context), ring(ring), module(module), memory(std::move(lease)),
      source(std::move(input)), staging(ring.pool(), kFirstStagingBlock,
                                        std::min(kLargestStagingBlock, context.pool->budget())) {}

Shipment::~Shipment() {
  if (!isInFlight)
    return;
  Current current(memory->device());
  driver().streamSynchronize.attempt(memory->device().stream());
}

std::byte *Shipment::stage(int64_t bytes) { return staging.allocate(bytes, PIPEC_ALIGNMENT); }

void Shipment::copy(void *target, const void *pinned, int64_t bytes) {
  if (bytes == 0)
    return;
  isInFlight = true;
  Current current(memory->device());
  driver().memcpyHtoDAsync(target, pinned, bytes, memory->device().stream());
  context.counters.deviceBytes += bytes;
}

ChunkPtr Shipment::upload(const Schema &schema) {
  ChunkPtr uploaded = Chunk::like(*source);
  uploaded->columns = source->columns;
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    if (!schema.columns[field].type.isNumberTensor())
      continue;
    uploaded->columns[field] = Column::allocate(*context.pool, schema.columns[field], source->rows);
    uploadField(schema, field, uploaded->columns[field]);
  }
  return uploaded;
}

/// The rows share one block, in which those that are gathered come first.
void Shipment::uploadField(const Schema &schema, size_t field, Column &column) {
  struct Piece {
    int64_t row;
    Tensor value;
    int64_t bytes;
  };
  const Type &type = schema.columns[field].type;
  std::vector<Piece> gathered, direct;
  int64_t total = 0, gatheredBytes = 0;
  source->forEachSoundRun([&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      Tensor value = type.view(source->cell(schema, field, row));
      int64_t bytes = type.denseBytes(value.shape());
      bool isDirect =
          (bytes >= kSmallestLoneCopy || source->rows == 1) && ring.holds(value.data(), bytes);
      if (!isDirect)
        gatheredBytes = aligned(gatheredBytes) + bytes;
      (isDirect ? direct : gathered).push_back({row, value, bytes});
      total += aligned(bytes);
    }
  });

  std::byte *block = memory->allocate(total, *column.payloads);
  int64_t offset = 0;
  auto place = [&](const Piece &piece) {
    type.setCell(column.cells() + piece.row * type.cellSize(), block + offset, piece.value.shape());
    return std::exchange(offset, offset + aligned(piece.bytes));
  };
  std::byte *pinned = gathered.empty() ? nullptr : stage(gatheredBytes);
  for (const Piece &piece : gathered) {
    std::copy_n(static_cast<const std::byte *>(piece.value.data()), piece.bytes,
                pinned + place(piece));
    context.counters.stagedBytes += piece.bytes;
  }
  copy(block, pinned, gatheredBytes);
  for (const Piece &piece : direct)
    copy(block + place(piece), piece.value.data(), piece.bytes);
}

void Shipment::clearFlags() {
  flags = reinterpret_cast<int32_t *>(memory->allocate(source->rows * sizeof *flags, flagOwner));
  isInFlight = true;
  Current current(memory->device());
  driver().memsetD32Async(flags, 0, source->rows, memory->device().stream());
}

void Shipment::write(void *target, const void *data, int64_t bytes) {
  std::byte *pinned = stage(bytes);
  std::copy_n(static_cast<const std::byte *>(data), bytes, pinned);
  context.counters.stagedBytes += bytes;
  copy(target, pinned, bytes);
}

bool Shipment::read(int64_t row, void *target, const void *data, int64_t bytes) {
  const Device &device = memory->device();
  auto *flag = reinterpret_cast<int32_t *>(stage(sizeof *flags));
  std::byte *pinned = stage(bytes);
  Current current(device);
  driver().memcpyDtoHAsync(flag, flags + row, sizeof *flags, device.stream());
  if (bytes > 0)
    driver().memcpyDtoHAsync(pinned, data, bytes, device.stream());
  memory->awaitQueued();
  std::copy_n(pinned, bytes, static_cast<std::byte *>(target));
  return *flag == 0;
}

void Shipment::launch(int64_t row, const char *entry, int64_t blocks, int64_t threadsPerBlock,
                      std::span<const int64_t> arguments) {
  module->launch(entry, blocks, threadsPerBlock, flags + row, arguments);
  ++context.counters.launches;
}

void Shipment::seal(const Schema &schema, Chunk &output, bool fetchesFlags) {
  memory->scalars.resize(schema.fieldCount);
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    const ColumnSpec &spec = schema.columns[field];
    if (spec.type.hasPayload())
      continue;
    Column &column = output.columns[field];
    int64_t bytes = output.rows * spec.cellSize;
    std::byte *target = memory->allocate(bytes, *column.payloads);
    write(target, column.cells(), bytes);
    memory->scalars[field] = target;
  }
  if (fetchesFlags) {
    int64_t bytes = source->rows * sizeof *flags;
    std::byte *pinned = stage(bytes);
    Current current(memory->device());
    driver().memcpyDtoHAsync(pinned, flags, bytes, memory->device().stream());
    hostFlags = reinterpret_cast<const int32_t *>(pinned);
  }
  memory->seal();
}

void Shipment::arrive() {
  memory->ready->wait();
  isInFlight = false;
}

} // namespace pipec::runtime::cuda
