// Views of delivered rows.

#include "pipec/Runtime/Batch.h"

#include "Api/Delivery.h"
#include "Core/Messages.h"

#include <algorithm>

namespace pipec {

using runtime::usageError;

std::span<const std::byte> Tensor::bytes() const {
  if (scalarType == ScalarType::String)
    throwWrongType("bytes");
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

size_t Batch::fieldCount() const { return delivery->format->types.size(); }

Tensor Batch::operator[](size_t index) const {
  if (index >= fieldCount())
    throw usageError("there is no field {} in a batch of {} fields", index, fieldCount());
  const runtime::Type &type = delivery->format->types[index];
  return type.view(delivery->chunk->columns[index].cells() + row * type.cellSize());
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

const PipelineInfo &Batch::pipeline() const { return *delivery->format->info; }

} // namespace pipec
