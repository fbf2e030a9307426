// Converts between the C++ types of a callback and the values of Callbacks.h.

#ifndef PIPEC_RUNTIME_EXTERN_VALUES_H
#define PIPEC_RUNTIME_EXTERN_VALUES_H

#include "pipec/Callbacks.h"
#include "pipec/Runtime/Tensor.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace pipec {

/// A result of any rank that owns its values, which are row-major.
template <typename T>
struct Array {
  std::vector<int64_t> shape;
  std::vector<T> values;
};

namespace detail {

template <typename T>
concept Text = std::is_convertible_v<const T &, std::string_view>;

/// A parameter's type as PipecExtern::parameters spells it.
template <typename T>
std::string spellParameter() {
  if constexpr (std::is_same_v<T, Tensor>)
    return "*";
  else if constexpr (Text<T>)
    return "string";
  else if constexpr (std::is_arithmetic_v<T>)
    return std::string(scalarName(scalarTypeOf<T>()));
  else
    return spellParameter<typename T::value_type>() + "[*]";
}

template <typename T>
T readArgument(const PipecTensor &given) {
  Tensor value(static_cast<ScalarType>(given.type), {given.shape, static_cast<size_t>(given.rank)},
               given.data);
  if constexpr (std::is_same_v<T, Tensor>) {
    return value;
  } else if constexpr (Text<T>) {
    static_assert(!std::is_pointer_v<T>, "a string has no terminator: take a std::string_view");
    return T(value.string());
  } else if constexpr (std::is_arithmetic_v<T>) {
    return *static_cast<const T *>(given.data);
  } else if constexpr (Text<typename T::value_type>) {
    T strings;
    for (int64_t index = 0; index < value.size(); ++index)
      strings.emplace_back(value.string(index));
    return strings;
  } else {
    const auto *first = static_cast<const typename T::value_type *>(given.data);
    return T(first, first + value.size());
  }
}

inline PipecBytes toBytes(std::span<const char> text) { return {text.data(), std::ssize(text)}; }

inline void addTensor(PipecExternCall *call, ScalarType type, std::span<const int64_t> shape,
                      const void *data) {
  PipecTensor value{static_cast<int32_t>(type), static_cast<int32_t>(shape.size()), shape.data(),
                    data};
  call->addResult(call, &value);
}

template <typename Values>
void addValues(PipecExternCall *call, std::span<const int64_t> shape, const Values &values) {
  using T = typename Values::value_type;
  if (Tensor(ScalarType::U8, shape, nullptr).size() != std::ssize(values))
    throw std::length_error("the shape of an Array does not fit its " +
                            std::to_string(values.size()) + " values");
  if constexpr (Text<T>) {
    std::vector<PipecBytes> strings;
    strings.reserve(values.size());
    for (std::string_view text : values)
      strings.push_back(toBytes(text));
    addTensor(call, ScalarType::String, shape, strings.data());
  } else if constexpr (std::is_same_v<T, bool>) {
    addTensor(call, ScalarType::Bool, shape,
              std::vector<uint8_t>(values.begin(), values.end()).data());
  } else {
    addTensor(call, scalarTypeOf<T>(), shape, values.data());
  }
}

template <typename T>
void addResults(PipecExternCall *call, const T &result) {
  if constexpr (std::is_same_v<T, Tensor>) {
    addTensor(call, result.type(), result.shape(), result.data());
  } else if constexpr (Text<T>) {
    PipecBytes bytes = toBytes(std::string_view(result));
    addTensor(call, ScalarType::String, {}, &bytes);
  } else if constexpr (std::is_arithmetic_v<T>) {
    addTensor(call, scalarTypeOf<T>(), {}, &result);
  } else if constexpr (requires { result.shape, result.values; }) {
    addValues(call, result.shape, result.values);
  } else if constexpr (requires { result.begin(); }) {
    int64_t size = std::ssize(result);
    addValues(call, {&size, 1}, result);
  } else {
    std::apply([call](const auto &...part) { (addResults(call, part), ...); }, result);
  }
}

template <typename Function>
struct Signature;

template <typename Returned, typename... Parameters>
struct Signature<std::function<Returned(Parameters...)>> {
  using Result = std::remove_cvref_t<Returned>;

  static std::string spell() {
    std::string text;
    ((text += (text.empty() ? "" : ", ") + spellParameter<std::remove_cvref_t<Parameters>>()), ...);
    return text;
  }

  /// Gives the result to `use` while the arguments live, since it may point into them.
  template <typename Callable, typename Use>
  static void apply(Callable &callable, const PipecExternCall *call, Use use) {
    [&]<size_t... Index>(std::index_sequence<Index...>) {
      use(callable(readArgument<std::remove_cvref_t<Parameters>>(call->arguments[Index])...));
    }(std::index_sequence_for<Parameters...>());
  }
};

template <typename Callable>
using SignatureOf = Signature<decltype(std::function(std::declval<Callable>()))>;

template <typename T>
void destroy(void *object) {
  delete static_cast<T *>(object);
}

} // namespace detail
} // namespace pipec

#endif // PIPEC_RUNTIME_EXTERN_VALUES_H
