// Lends the fields of a batch as DLPack tensors.

#include "C/Boundary.h"
#include "C/DlpackLayout.h"
#include "C/Handles.h"
#include "pipec/Abi.h"

#include <algorithm>

using namespace pipec;
using namespace pipec::runtime::c;

namespace {

dlpack::TypeCode typeCodeOf(ScalarType type) {
  using enum ScalarType;
  if (type == Bool)
    return dlpack::TypeCode::Bool;
  if (type == BF16)
    return dlpack::TypeCode::BFloat;
  if (type == F16 || type == F32 || type == F64)
    return dlpack::TypeCode::Float;
  bool isUnsigned = type == U8 || type == U16 || type == U32;
  return isUnsigned ? dlpack::TypeCode::Unsigned : dlpack::TypeCode::Signed;
}

/// A DLPack tensor, and all that it points to.
template <typename Managed>
class Export {
public:
  Export(const Batch &batch, const Tensor &field)
      : batch(batch), shapeAndStrides(2 * field.rank()) {
    int64_t *shape = shapeAndStrides.data();
    int64_t *strides = std::ranges::copy(field.shape(), shape).out;
    int64_t stride = 1;
    for (size_t axis = field.rank(); axis-- > 0; stride *= shape[axis])
      strides[axis] = stride;
    managed.owner = this;
    managed.deleter = [](Managed *self) { delete static_cast<Export *>(self->owner); };
    managed.view = {.data = field.size() > 0 ? const_cast<void *>(field.data()) : nullptr,
                    .deviceType =
                        field.device() ? dlpack::DeviceType::Cuda : dlpack::DeviceType::Host,
                    .deviceOrdinal = field.device().value_or(0),
                    .rank = static_cast<int32_t>(field.rank()),
                    .typeCode = typeCodeOf(field.type()),
                    .bits = static_cast<uint8_t>(8 * scalarSize(field.type())),
                    .shape = shape,
                    .strides = strides};
  }
  Export(const Export &) = delete;

  /// Points to a copy of `bytes`, and lets the batch go.
  void detach(std::span<const std::byte> bytes) {
    copy.resize((bytes.size() + sizeof(Block) - 1) / sizeof(Block));
    std::ranges::copy(bytes, reinterpret_cast<std::byte *>(copy.data()));
    managed.view.data = copy.data();
    batch.reset();
  }

  Managed managed;

private:
  struct alignas(PIPEC_ALIGNMENT) Block {
    std::byte bytes[PIPEC_ALIGNMENT];
  };

  std::optional<Batch> batch;
  std::vector<int64_t> shapeAndStrides;
  std::vector<Block> copy;
};

Tensor numbersAt(Checks check, const PipecBatch *handle, int64_t index) {
  Tensor field = fieldAt(check.given(handle, "batch")->batch, index);
  if (field.type() == ScalarType::String)
    throw check.misuse("field {} holds strings, which DLPack has no type for; use pipecBatchField",
                       index);
  return field;
}

bool isWritable(const Batch &batch, int64_t field) {
  return batch.device() || batch.pipeline().fields[field].isExclusive;
}

} // namespace

PipecStatus pipecBatchToDlpack(const PipecBatch *batch, int64_t index,
                               DLManagedTensorVersioned **tensor, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    DLManagedTensorVersioned *&result = check.result(tensor, "tensor");
    Tensor field = numbersAt(check, batch, index);
    auto *lent = new Export<dlpack::Versioned>(batch->batch, field);
    lent->managed.flags = isWritable(batch->batch, index) ? 0 : dlpack::kReadOnly;
    result = reinterpret_cast<DLManagedTensorVersioned *>(&lent->managed);
  });
}

PipecStatus pipecBatchToLegacyDlpack(const PipecBatch *batch, int64_t index,
                                     DLManagedTensor **tensor, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    DLManagedTensor *&result = check.result(tensor, "tensor");
    Tensor field = numbersAt(check, batch, index);
    auto lent = std::make_unique<Export<dlpack::Legacy>>(batch->batch, field);
    if (!isWritable(batch->batch, index))
      lent->detach(field.bytes());
    result = reinterpret_cast<DLManagedTensor *>(&lent.release()->managed);
  });
}
