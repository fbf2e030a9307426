// Checks a caller's PipecTensor before anything reads through it.

#include "C/Params.h"

#include <algorithm>
#include <cstring>

namespace pipec::runtime::c {
namespace {

constexpr int32_t kHighestRank = 64;

Tensor checkedView(Checks check, const char *name, const PipecTensor *given) {
  const PipecTensor &tensor = *check.given(given, "values");
  auto malformed = [&](const std::string &fault) {
    return check.misuse("the tensor for '{}' has {}", name, fault);
  };
  if (tensor.type < 0 || tensor.type > PIPEC_STRING)
    throw malformed(fmt::format("the unknown type {}", tensor.type));
  if (tensor.rank < 0 || tensor.rank > kHighestRank)
    throw malformed(fmt::format("the rank {}, not one from 0 to {}", tensor.rank, kHighestRank));
  if (tensor.rank > 0 && !tensor.shape)
    throw malformed("no shape");

  auto type = static_cast<ScalarType>(tensor.type);
  std::span<const int64_t> shape(tensor.shape, tensor.rank);
  auto bytes = static_cast<int64_t>(scalarSize(type));
  for (int64_t extent : shape) {
    if (extent < 0)
      throw malformed(fmt::format("the negative extent {}", extent));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes))
      throw malformed("a shape that no memory could hold");
  }
  Tensor view(type, shape, tensor.data);
  if (!tensor.data && view.size() > 0)
    throw malformed("no data");
  return view;
}

class ListReader {
public:
  ListReader(Checks check, const char *name, const Tensor &tensor)
      : check(check), name(name), tensor(tensor),
        cursor(static_cast<const std::byte *>(tensor.data())) {}

  Value readAxis(size_t axis) {
    if (axis == tensor.rank())
      return readScalar();
    Value::List items(tensor.shape()[axis]);
    for (Value &item : items)
      item = readAxis(axis + 1);
    return items;
  }

private:
  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, cursor, sizeof value);
    cursor += sizeof value;
    return value;
  }

  Value readScalar() {
    using enum ScalarType;
    switch (tensor.type()) {
    case Bool:
      return take<uint8_t>() != 0;
    case U8:
      return take<uint8_t>();
    case U16:
      return take<uint16_t>();
    case U32:
      return take<uint32_t>();
    case I8:
      return take<int8_t>();
    case I16:
      return take<int16_t>();
    case I32:
      return take<int32_t>();
    case I64:
      return take<int64_t>();
    case F32:
      return take<float>();
    case F64:
      return take<double>();
    case String:
      return readString();
    case F16:
    case BF16:
      break;
    }
    throw check.misuse("the list for '{}' is of {}; give it as f32, or have it borrowed", name,
                       scalarName(tensor.type()));
  }

  std::string readString() {
    auto string = take<PipecBytes>();
    if (string.size < 0 || (string.size > 0 && !string.data))
      throw check.misuse("a string for '{}' has a negative size or no data", name);
    return {string.data, string.data + string.size};
  }

  const Checks check;
  const char *const name;
  const Tensor tensor;
  const std::byte *cursor;
};

} // namespace

Value copyToList(Checks check, const char *name, const PipecTensor *tensor) {
  return ListReader(check, name, checkedView(check, name, tensor)).readAxis(0);
}

Value borrow(Checks check, const char *name, const PipecTensor *tensor,
             std::shared_ptr<const void> owner) {
  Tensor view = checkedView(check, name, tensor);
  return Value::Borrowed{
      view.type(), {view.shape().begin(), view.shape().end()}, view.data(), std::move(owner)};
}

} // namespace pipec::runtime::c
