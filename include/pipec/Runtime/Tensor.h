// A view of one field of a batch.

#ifndef PIPEC_RUNTIME_TENSOR_H
#define PIPEC_RUNTIME_TENSOR_H

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace pipec {

enum class ScalarType { Bool, U8, U16, U32, I8, I16, I32, I64, F16, BF16, F32, F64, String };

/// The type as the language spells it.
std::string_view scalarName(ScalarType type);

/// The bytes of one value. That of a string is a PipecString.
size_t scalarSize(ScalarType type);

/// The scalar type that the C++ type `T` stands for.
template <typename T>
constexpr ScalarType scalarTypeOf() {
  using enum ScalarType;
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no scalar type matches");
  static_assert(std::is_signed_v<T> || sizeof(T) < 8, "the language has no u64");
  if (std::is_same_v<T, bool>)
    return Bool;
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? F32 : F64;
  if (std::is_unsigned_v<T>)
    return sizeof(T) == 1 ? U8 : sizeof(T) == 2 ? U16 : U32;
  return sizeof(T) == 1 ? I8 : sizeof(T) == 2 ? I16 : sizeof(T) == 4 ? I32 : I64;
}

/// Contiguous, row-major values. A scalar has rank 0. The view is valid while a copy of its Batch
/// lives.
class Tensor {
public:
  Tensor(ScalarType type, std::span<const int64_t> shape, const void *data,
         std::optional<int> device = {})
      : scalarType(type), ordinal(device), extents(shape), start(data) {}

  ScalarType type() const { return scalarType; }
  std::span<const int64_t> shape() const { return extents; }
  size_t rank() const { return extents.size(); }

  /// The number of values.
  int64_t size() const {
    int64_t product = 1;
    for (int64_t extent : extents)
      product *= extent;
    return product;
  }

  /// The ordinal of the CUDA device that holds the values, or nothing for the host. On a device,
  /// `bytes` and `values` throw.
  std::optional<int> device() const { return ordinal; }

  /// On a device this is a device pointer, aligned to 256 bytes unless the rank is 0.
  const void *data() const { return start; }

  /// The values as they lie in memory, which is how f16 and bf16 are read. Throws for strings.
  std::span<const std::byte> bytes() const;

  /// Throws unless `T` is the tensor's type.
  template <typename T>
  std::span<const T> values() const {
    if (scalarType != scalarTypeOf<T>())
      throwWrongType(scalarName(scalarTypeOf<T>()));
    if (ordinal)
      throwOnDevice();
    return {static_cast<const T *>(start), static_cast<size_t>(size())};
  }

  /// The value at a row-major `index` of a tensor of strings. Throws for other types.
  std::string_view string(int64_t index = 0) const;

private:
  [[noreturn]] void throwWrongType(std::string_view wanted) const;
  [[noreturn]] void throwOnDevice() const;

  ScalarType scalarType;
  std::optional<int> ordinal;
  std::span<const int64_t> extents;
  const void *start;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_TENSOR_H
