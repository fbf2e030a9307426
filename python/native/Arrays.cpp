// Reaches NumPy through the buffer protocol, so that any version of it will do.

#include "Arrays.h"

#include <algorithm>
#include <array>

namespace pipec::python {
namespace {

/// In the order of ScalarType.
constexpr std::array kDtypeNames = {"bool",    "uint8",   "uint16", "uint32",  "int8",
                                    "int16",   "int32",   "int64",  "float16", "uint16",
                                    "float32", "float64", "object"};

/// Lasts as long as the process.
struct Numpy {
  nb::handle ndarray;
  std::array<nb::handle, kDtypeNames.size()> dtypes;
} numpy;

/// The base of an array that lies in a batch.
struct Memory {
  Memory(Batch batch, std::span<const std::byte> bytes, bool isReadOnly)
      : batch(std::move(batch)), bytes(bytes), isReadOnly(isReadOnly) {}
  Memory(const Memory &) = delete;
  ~Memory() {
    batch.reset();
    releaseDropped(); // It may have been the last to need a parameter.
  }

  std::optional<Batch> batch;
  std::span<const std::byte> bytes;
  bool isReadOnly;
};

int lendMemory(PyObject *self, Py_buffer *view, int flags) {
  const Memory &memory = *nb::inst_ptr<Memory>(self);
  return PyBuffer_FillInfo(view, self, const_cast<std::byte *>(memory.bytes.data()),
                           std::ssize(memory.bytes), memory.isReadOnly, flags);
}

/// Without `memory`, it has its own.
nb::object makeArray(const Tensor &model, nb::handle memory = {}) {
  nb::tuple shape = shapeOf(model);
  nb::handle dtype = numpy.dtypes[static_cast<size_t>(model.type())];
  return memory ? numpy.ndarray(shape, dtype, memory) : numpy.ndarray(shape, dtype);
}

nb::bytes toBytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

} // namespace

void bindArrays(nb::module_ &module) {
  nb::module_ library = nb::module_::import_("numpy");
  numpy.ndarray = nb::object(library.attr("ndarray")).release();
  for (size_t type = 0; type < kDtypeNames.size(); ++type)
    numpy.dtypes[type] = library.attr("dtype")(kDtypeNames[type]).release();
  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void *>(lendMemory)}, {}};
  nb::class_<Memory> bound(module, "Memory", nb::type_slots(slots));
}

nb::tuple shapeOf(const Tensor &tensor) {
  nb::list extents;
  for (int64_t extent : tensor.shape())
    extents.append(extent);
  return nb::tuple(extents);
}

nb::object viewAsArray(const Batch &batch, const Tensor &field, bool isReadOnly) {
  nb::object memory = nb::inst_alloc(nb::type<Memory>());
  new (nb::inst_ptr<Memory>(memory)) Memory(batch, field.bytes(), isReadOnly);
  nb::inst_mark_ready(memory);
  return makeArray(field, memory);
}

nb::object copyToArray(const Tensor &numbers) {
  nb::object array = makeArray(numbers);
  std::ranges::copy(numbers.bytes(), static_cast<std::byte *>(ArrayView(array).data));
  return array;
}

nb::object copyStrings(const Tensor &strings) {
  if (strings.rank() == 0)
    return toBytes(strings.string());
  nb::object array = makeArray(strings);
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
