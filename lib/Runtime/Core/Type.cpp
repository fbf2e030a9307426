// Reads and spells types, and views their cells.

#include "Core/Type.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace pipec {
namespace {

struct ScalarInfo {
  std::string_view name;
  size_t size;
};

/// In the order of ScalarType.
constexpr std::array<ScalarInfo, 13> kScalars = {{{"bool", 1},
                                                  {"u8", 1},
                                                  {"u16", 2},
                                                  {"u32", 4},
                                                  {"i8", 1},
                                                  {"i16", 2},
                                                  {"i32", 4},
                                                  {"i64", 8},
                                                  {"f16", 2},
                                                  {"bf16", 2},
                                                  {"f32", 4},
                                                  {"f64", 8},
                                                  {"string", sizeof(PipecString)}}};

} // namespace

std::string_view scalarName(ScalarType type) { return kScalars[static_cast<size_t>(type)].name; }
size_t scalarSize(ScalarType type) { return kScalars[static_cast<size_t>(type)].size; }

namespace runtime {

std::optional<Type> Type::parse(std::string_view text) {
  std::string_view name = text.substr(0, text.find('['));
  auto *scalar = std::ranges::find(kScalars, name, &ScalarInfo::name);
  if (scalar == kScalars.end())
    return std::nullopt;
  Type type{static_cast<ScalarType>(scalar - kScalars.begin()), name.size() < text.size()};
  if (!type.isTensor)
    return type;
  if (!text.ends_with(']'))
    return std::nullopt;
  for (size_t at = name.size() + 1;;) {
    at = text.find_first_not_of(", ", at);
    if (at == text.size() - 1)
      return type;
    int64_t extent = kDynamic;
    if (text[at] == '?') {
      ++at;
    } else {
      auto [end, error] = std::from_chars(&text[at], &text.back(), extent);
      if (error != std::errc() || extent < 0)
        return std::nullopt;
      at = end - text.data();
    }
    type.shape.push_back(extent);
  }
}

std::string Type::spelling() const {
  return std::string(scalarName(scalar)) + (isTensor ? spellShape(shape) : "");
}

bool Type::isStatic() const { return std::ranges::count(shape, kDynamic) == 0; }

int64_t Type::denseBytes(std::span<const int64_t> extents) const {
  int64_t bytes = scalarSize(scalar);
  for (int64_t extent : extents)
    bytes = saturatingProduct(bytes, extent);
  return bytes;
}

Tensor Type::view(const std::byte *cell) const {
  if (!isTensor)
    return {scalar, {}, cell};
  return {scalar,
          {reinterpret_cast<const int64_t *>(cell + sizeof(void *)), shape.size()},
          *reinterpret_cast<const void *const *>(cell)};
}

void Type::setCell(std::byte *cell, const void *data, std::span<const int64_t> extents) const {
  *reinterpret_cast<const void **>(cell) = data;
  std::ranges::copy(extents, reinterpret_cast<int64_t *>(cell + sizeof(void *)));
}

std::string spellShape(std::span<const int64_t> shape) {
  std::string text = "[";
  for (int64_t extent : shape) {
    if (text.size() > 1)
      text += ", ";
    text += extent == kDynamic ? "?" : std::to_string(extent);
  }
  return text + "]";
}

} // namespace runtime
} // namespace pipec
