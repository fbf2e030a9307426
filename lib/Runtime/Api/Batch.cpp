// Views of delivered rows.

#include "pipec/Runtime/Batch.h"

#include "Api/Delivery.h"
#include "Core/Messages.h"
#include "Cuda/Lease.h"

#include <algorithm>

namespace pipec {

using runtime::usageError;

runtime::Delivery::~Delivery() {
  if (chunk->lease)
    chunk->lease->end();
}

std::span<const std::byte> Tensor::bytes() const {
  if (scalarType == ScalarType::String)
    throwWrongType("bytes");
  if (ordinal)
    throwOnDevice();
  return {static_cast<const std::byte *>(start), size() * scalarSize(scalarType)};
}

std::string_view Tensor::string(int64_t index) const {
  if (scalarType != ScalarType::String)
    throwWrongType("string");
  if (index < 0 || index >= size())
    throw usageError("there is no string {} in a tensor of {}", index, size());
  const PipecString &value = static_cast<const PipecString *>(start)[index];
  return {value.data, static_cast<size_t>(value.size)};
}

void Tensor::throwWrongType(std::string_view wanted) const {
  throw usageError("cannot read a tensor of {} as {}", scalarName(scalarType), wanted);
}

void Tensor::throwOnDevice() const {
  throw usageError("cannot read a tensor on CUDA device {} from the host; give its data() to a "
                   "kernel, or copy the batch with toHost()",
                   *ordinal);
}

size_t Batch::fieldCount() const { return delivery->format->types.size(); }

Tensor Batch::operator[](size_t index) const {
  if (index >= fieldCount())
    throw usageError("there is no field {} in a batch of {} fields", index, fieldCount());
  const runtime::Type &type = delivery->format->types[index];
  const runtime::Chunk &chunk = *delivery->chunk;
  Tensor value = type.view(chunk.columns[index].cells() + row * type.cellSize());
  if (!chunk.lease || type.scalar == ScalarType::String)
    return value;
  return {type.scalar, value.shape(),
          type.isTensor ? value.data() : chunk.lease->scalars[index] + row * type.cellSize(),
          device()};
}

Tensor Batch::operator[](std::string_view name) const {
  const std::vector<FieldInfo> &fields = pipeline().fields;
  if (auto found = std::ranges::find(fields, name, &FieldInfo::name); found != fields.end())
    return (*this)[found - fields.begin()];
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &FieldInfo::name);
  throw usageError("the batch has no field '{}'; it has {}", name, runtime::quotedList(names));
}

int64_t Batch::samples() const {
  for (size_t field = 0; pipeline().batched && field < fieldCount(); ++field)
    if (Tensor value = (*this)[field]; value.rank() > 0)
      return value.shape()[0];
  return 1;
}

std::optional<int> Batch::device() const {
  const auto &lease = delivery->chunk->lease;
  return lease ? std::optional(lease->device().ordinal()) : std::nullopt;
}

void *Batch::event() const {
  const auto &lease = delivery->chunk->lease;
  return lease ? lease->ready->handle() : nullptr;
}

void Batch::useOn(void *stream) const {
  if (const auto &lease = delivery->chunk->lease)
    lease->useOn(static_cast<runtime::cuda::Stream>(stream));
}

Batch Batch::toHost() const {
  using namespace runtime;
  const Chunk &chunk = *delivery->chunk;
  if (!chunk.lease)
    return *this;
  // The copy is the consumer's, and so draws on no budget.
  auto pool = std::make_shared<BufferPool>(INT64_MAX);
  pool->close();
  auto copy = std::make_shared<Chunk>();
  copy->rows = 1;
  for (size_t field = 0; field < fieldCount(); ++field) {
    const Type &type = delivery->format->types[field];
    Column &column = copy->columns.emplace_back(Column::allocate(*pool, ColumnSpec::of(type), 1));
    Tensor value = (*this)[field];
    if (type.scalar == ScalarType::String) {
      copyCell(column.cells(), chunk.columns[field].cells() + row * type.cellSize(),
               type.cellSize());
      column.payloads = chunk.columns[field].payloads;
      continue;
    }
    int64_t bytes = type.denseBytes(value.shape());
    std::byte *target =
        type.isTensor ? column.payloads->adopt(pool->allocate(bytes)) : column.cells();
    chunk.lease->copyToHost(target, value.data(), bytes);
    if (type.isTensor)
      type.setCell(column.cells(), target, value.shape());
  }
  return {std::make_shared<Delivery>(delivery->format, std::move(copy)), 0};
}

const PipelineInfo &Batch::pipeline() const { return *delivery->format->info; }

} // namespace pipec
