// The types of fields, and the layout of their cells.

#ifndef PIPEC_RUNTIME_CORE_TYPE_H
#define PIPEC_RUNTIME_CORE_TYPE_H

#include "pipec/Abi.h"
#include "pipec/Runtime/Tensor.h"

#include <optional>
#include <string>
#include <vector>

namespace pipec::runtime {

/// The extent `?`.
constexpr int64_t kDynamic = -1;

struct Type {
  ScalarType scalar = ScalarType::I64;
  bool isTensor = false;
  std::vector<int64_t> shape;

  static std::optional<Type> parse(std::string_view text);
  std::string spelling() const;

  size_t cellSize() const {
    return isTensor ? sizeof(void *) + sizeof(int64_t) * shape.size() : scalarSize(scalar);
  }
  /// Whether a cell points to memory outside itself.
  bool hasPayload() const { return isTensor || scalar == ScalarType::String; }
  bool isNumberTensor() const { return isTensor && scalar != ScalarType::String; }
  bool isStatic() const;
  /// The bytes of one value with these extents. Saturates.
  int64_t denseBytes(std::span<const int64_t> extents) const;

  /// The value that a cell of this type holds or points to.
  Tensor view(const std::byte *cell) const;
  void setCell(std::byte *cell, const void *data, std::span<const int64_t> extents) const;
};

/// As in "[3, ?]".
std::string spellShape(std::span<const int64_t> shape);

/// The product of two counts, or the greatest int64_t.
inline int64_t saturatingProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/// The sum of two counts, or the greatest int64_t.
inline int64_t saturatingSum(int64_t a, int64_t b) { return b > INT64_MAX - a ? INT64_MAX : a + b; }

/// Rounds up.
inline int64_t ceilDivide(int64_t a, int64_t b) { return a / b + (a % b != 0); }

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_TYPE_H
