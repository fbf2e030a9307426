// The value given for a parameter of a pipeline.

#ifndef PIPEC_RUNTIME_VALUE_H
#define PIPEC_RUNTIME_VALUE_H

#include "pipec/Runtime/Tensor.h"

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace pipec {

/// A scalar, a string, a list or a borrowed tensor. It is checked against the parameter's type when
/// a Loader is made: an integer may stand for a float, and nothing else converts.
class Value {
public:
  /// Text from a command line, to be read as whatever type the parameter has.
  struct Text {
    std::string text;
  };
  /// Contiguous, row-major numbers that are not copied. They must have the parameter's element
  /// type, and stay unchanged until `owner` is released, which may happen on any thread.
  struct Borrowed {
    ScalarType type;
    std::vector<int64_t> shape;
    const void *data;
    std::shared_ptr<const void> owner;
  };
  using List = std::vector<Value>;
  using Variant = std::variant<bool, int64_t, double, std::string, List, Text, Borrowed>;

  Value() = default;
  Value(bool value) : content(value) {}
  Value(std::integral auto value) : content(static_cast<int64_t>(value)) {}
  Value(std::floating_point auto value) : content(static_cast<double>(value)) {}
  Value(std::string value) : content(std::move(value)) {}
  Value(const char *value) : content(std::string(value)) {}
  Value(Borrowed numbers) : content(std::move(numbers)) {}
  template <typename T>
  Value(const std::vector<T> &values) : content(List(values.begin(), values.end())) {}

  /// As in `64`, `true`, `photos/train`, `[0.7,0.3]` or `[cat,"dog, wild"]`.
  static Value fromText(std::string text) {
    Value value;
    value.content = Text{std::move(text)};
    return value;
  }

  const Variant &variant() const { return content; }

private:
  Variant content;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_VALUE_H
