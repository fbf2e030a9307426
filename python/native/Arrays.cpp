// Reaches NumPy through nanobind and the buffer protocol, so that any version of it will do.

#include "Arrays.h"

#include <algorithm>

namespace pipec::python {
namespace {

template <typename... Traits>
nb::object toArray(const Tensor &numbers, void *data, nb::handle owner) {
  ScalarType type = numbers.type() == ScalarType::BF16 ? ScalarType::U16 : numbers.type();
  const auto *shape = reinterpret_cast<const size_t *>(numbers.shape().data());
  // With no address, NumPy would allocate, and let go of the owner.
  static int64_t nothing = 0;
  return nb::ndarray<nb::numpy, Traits...>(data ? data : &nothing, numbers.rank(), shape, owner,
                                           nullptr, toDlpackType(type))
      .cast(nb::rv_policy::reference);
}

void dropBatch(void *batch) noexcept {
  delete static_cast<Batch *>(batch);
  releaseDropped(); // It may have been the last to need a parameter.
}

nb::bytes toBytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

} // namespace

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

nb::object viewAsArray(const Batch &batch, const Tensor &field, bool isReadOnly) {
  nb::capsule owner(new Batch(batch), dropBatch);
  void *data = const_cast<void *>(field.data());
  return isReadOnly ? toArray<nb::ro>(field, data, owner) : toArray<>(field, data, owner);
}

nb::object copyToArray(const Tensor &numbers) {
  std::span<const std::byte> bytes = numbers.bytes();
  auto *copy = new std::byte[bytes.size()];
  nb::capsule owner(copy, [](void *memory) noexcept { delete[] static_cast<std::byte *>(memory); });
  std::ranges::copy(bytes, copy);
  return toArray<>(numbers, copy, owner);
}

nb::object copyStrings(const Tensor &strings) {
  if (strings.rank() == 0)
    return toBytes(strings.string());
  nb::list shape;
  for (int64_t extent : strings.shape())
    shape.append(extent);
  nb::object array = nb::module_::import_("numpy").attr("empty")(shape, "O");
  auto **items = static_cast<PyObject **>(ArrayView(array).data);
  for (int64_t index = 0, count = strings.size(); index < count; ++index)
    Py_XSETREF(items[index], toBytes(strings.string(index)).release().ptr());
  return array;
}

ArrayView::ArrayView(nb::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_C_CONTIGUOUS) != 0)
    throw nb::python_error();
  shape.assign(buffer.shape, buffer.shape + buffer.ndim);
  data = buffer.buf;
  PyBuffer_Release(&buffer);
}

} // namespace pipec::python
