// The value given for a parameter of a pipeline.

#ifndef PIPEC_RUNTIME_VALUE_H
#define PIPEC_RUNTIME_VALUE_H

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace pipec {

/// A scalar, a string or a list. It is checked against the parameter's type when a Loader is made:
/// an integer may stand for a float, and nothing else converts.
class Value {
public:
  /// Text from a command line, to be read as whatever type the parameter has.
  struct Text {
    std::string text;
  };
  using List = std::vector<Value>;
  using Variant = std::variant<bool, int64_t, double, std::string, List, Text>;

  Value() = default;
  Value(bool value) : content(value) {}
  Value(std::integral auto value) : content(static_cast<int64_t>(value)) {}
  Value(std::floating_point auto value) : content(static_cast<double>(value)) {}
  Value(std::string value) : content(std::move(value)) {}
  Value(const char *value) : content(std::string(value)) {}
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
