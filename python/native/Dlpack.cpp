// A capsule holds its batch and no object of Python's, so any thread may drop it without the GIL.

#include "Dlpack.h"

#include "Arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <algorithm>

namespace pipec::python {
namespace {

using Pair = std::pair<int, int>;

constexpr uint64_t kReadOnlyFlag = 1, kCopiedFlag = 2;
constexpr intptr_t kNoSynchronisation = -1, kLegacyStream = 1;
/// What DLPack asks for.
constexpr std::align_val_t kAlignment{256};

/// DLManagedTensor.
struct Unversioned {
  static constexpr const char *kName = "dltensor";

  nb::dlpack::dltensor tensor;
  void *context = nullptr;
  void (*deleter)(Unversioned *) = nullptr;
};

/// DLManagedTensorVersioned.
struct Versioned {
  static constexpr const char *kName = "dltensor_versioned";

  uint32_t major = 1, minor = 0;
  void *context = nullptr;
  void (*deleter)(Versioned *) = nullptr;
  uint64_t flags = 0;
  nb::dlpack::dltensor tensor;
};

nb::dlpack::dtype toDlpackType(ScalarType type) {
  using enum nb::dlpack::dtype_code;
  std::string_view name = scalarName(type);
  auto code = type == ScalarType::Bool   ? Bool
              : type == ScalarType::BF16 ? Bfloat
              : name.starts_with('f')    ? Float
              : name.starts_with('u')    ? UInt
                                         : Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * scalarSize(type)), 1};
}

Pair deviceOf(const Field &field) {
  std::optional<int> ordinal = field.batch.device();
  return ordinal ? Pair(nb::device::cuda::value, *ordinal) : Pair(nb::device::cpu::value, 0);
}

template <typename Managed>
struct Export : Managed {
  Export(const Field &field, bool copies) {
    Tensor value = field.tensor();
    shape.assign(value.shape().begin(), value.shape().end());
    strides.resize(value.rank(), 1);
    for (size_t axis = value.rank(); axis > 1; --axis)
      strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(value.shape()[axis - 1], 1);
    if (copies) {
      copy = new (kAlignment) std::byte[value.bytes().size()];
      std::ranges::copy(value.bytes(), copy);
    } else {
      batch = field.batch;
    }
    auto [deviceType, ordinal] = deviceOf(field);
    this->tensor = {.data = copies ? copy : const_cast<void *>(value.data()),
                    .device = {deviceType, ordinal},
                    .ndim = static_cast<int32_t>(value.rank()),
                    .dtype = toDlpackType(value.type()),
                    .shape = shape.data(),
                    .strides = strides.data()};
    this->deleter = [](Managed *self) { delete static_cast<Export *>(self); };
    if constexpr (std::is_same_v<Managed, Versioned>)
      this->flags = copies ? kCopiedFlag : field.isReadOnly ? kReadOnlyFlag : 0;
  }
  Export(const Export &) = delete;
  ~Export() { operator delete[](copy, kAlignment); }

  std::optional<Batch> batch;
  std::vector<int64_t> shape, strides;
  std::byte *copy = nullptr;
};

template <typename Managed>
nb::object makeCapsule(const Field &field, bool copies) {
  auto exported = std::make_unique<Export<Managed>>(field, copies);
  // A consumer that takes the tensor renames the capsule.
  PyObject *capsule =
      PyCapsule_New(static_cast<Managed *>(exported.get()), Managed::kName, [](PyObject *self) {
        if (!PyCapsule_IsValid(self, Managed::kName))
          return;
        auto *managed = static_cast<Managed *>(PyCapsule_GetPointer(self, Managed::kName));
        managed->deleter(managed);
      });
  if (!capsule)
    throw nb::python_error();
  std::ignore = exported.release();
  return nb::steal(capsule);
}

/// `__dlpack__`, as the Python array API standard defines it.
nb::object exportField(Field field, std::optional<intptr_t> stream, std::optional<Pair> maxVersion,
                       std::optional<Pair> device, std::optional<bool> copy) {
  bool isVersioned = maxVersion && maxVersion->first >= 1;
  bool moves = device && *device != deviceOf(field);
  if (moves && device->first != nb::device::cpu::value)
    throw nb::buffer_error("a pipec.Tensor can be moved only to the host");
  bool copies = moves || copy == true || (field.isReadOnly && !isVersioned);
  if (copies && copy == false)
    throw nb::buffer_error(moves ? "moving a pipec.Tensor to the host needs a copy"
                                 : "a read-only tensor needs a copy before DLPack 1.0");
  if (moves) {
    Outside outside;
    field.batch = field.batch.toHost();
  } else if (field.batch.device() && copies) {
    throw nb::buffer_error("a pipec.Tensor cannot be copied on the device");
  } else if (intptr_t handle = stream.value_or(kLegacyStream); handle != kNoSynchronisation) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the protocol passes streams as integers.
    field.batch.useOn(handle == kLegacyStream ? nullptr : reinterpret_cast<void *>(handle));
  }
  return isVersioned ? makeCapsule<Versioned>(field, copies)
                     : makeCapsule<Unversioned>(field, copies);
}

nb::str dtypeOf(const Field &field) { return decode(scalarName(field.tensor().type())); }

} // namespace

nb::object toCapsule(const Field &field, bool copies) {
  return makeCapsule<Unversioned>(field, copies);
}

void bindTensor(nb::module_ &module) {
  using namespace nb::literals;
  nb::class_<Field>(module, "Tensor",
                    "A field of an output, on the host or a GPU, for any library's from_dlpack.")
      .def_prop_ro("shape", [](const Field &field) { return shapeOf(field.tensor()); })
      .def_prop_ro("dtype", dtypeOf, "The scalar type as the language spells it.")
      .def_prop_ro(
          "device", [](const Field &field) { return field.batch.device(); },
          "The ordinal of its CUDA device, or None for the host.")
      .def("data_ptr",
           [](const Field &field) { return reinterpret_cast<uintptr_t>(field.tensor().data()); })
      .def("__dlpack_device__", deviceOf)
      .def("__dlpack__", exportField, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const Field &field) {
        return nb::str("<pipec.Tensor {}{}>")
            .format(dtypeOf(field), nb::list(shapeOf(field.tensor())));
      });
}

} // namespace pipec::python
