// Reads parameters from text, and checks them against their types.

#include "Core/Parameters.h"

#include "Core/Half.h"
#include "Core/Messages.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace pipec::runtime {
namespace {

using enum ScalarType;

bool isFloat(ScalarType type) { return type == F16 || type == BF16 || type == F32 || type == F64; }

std::string spell(const Value::Variant &value) {
  if (const auto *flag = std::get_if<bool>(&value))
    return *flag ? "true" : "false";
  if (const auto *integer = std::get_if<int64_t>(&value))
    return std::to_string(*integer);
  if (const auto *real = std::get_if<double>(&value))
    return fmt::format("the float {}", *real);
  if (const auto *string = std::get_if<std::string>(&value))
    return fmt::format("the string '{}'", *string);
  if (const auto *text = std::get_if<Value::Text>(&value))
    return fmt::format("'{}'", text->text);
  return std::holds_alternative<Value::List>(value) ? "a list" : "an array";
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\n")));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

/// An item in quotes is a string, in which a backslash escapes the next character.
Value readItem(std::string_view item) {
  if (item.size() < 2 || (item[0] != '"' && item[0] != '\'') || item.back() != item[0])
    return Value::fromText(std::string(item));
  std::string string;
  for (size_t i = 1; i + 1 < item.size(); ++i)
    string += item[item[i] == '\\' ? ++i : i];
  return string;
}

/// Splits the outermost level of "[a, [b, c], "d, e"]".
Value::List readList(std::string_view whole) {
  std::string_view text = trim(whole);
  auto notAList = [&] { return usageError("'{}' is not a list such as [a,b]", whole); };
  if (text.size() < 2 || text.front() != '[' || text.back() != ']')
    throw notAList();
  text = text.substr(1, text.size() - 2);
  Value::List items;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  char previous = ',';
  for (size_t i = 0; i < text.size() && depth >= 0; ++i) {
    char c = text[i];
    if (quote) {
      i += c == '\\';
      quote = c == quote ? '\0' : quote;
    } else if ((c == '"' || c == '\'') && (previous == ',' || previous == '[')) {
      quote = c;
    } else if (c == ',' && depth == 0) {
      if (previous == ',')
        throw notAList();
      items.push_back(readItem(trim(text.substr(start, i - start))));
      start = i + 1;
    } else {
      depth += (c == '[') - (c == ']');
    }
    previous = c == ' ' ? previous : c;
  }
  if (quote || depth != 0)
    throw notAList();
  if (std::string_view last = trim(text.substr(start)); !last.empty())
    items.push_back(readItem(last));
  return items;
}

template <typename Number>
Value::Variant readNumber(const std::string &whole) {
  std::string_view text = trim(whole);
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  Number number = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::result_out_of_range)
    throw usageError("{} is out of range", text);
  if (error != std::errc() || end != text.end())
    return Value::Text{whole};
  return number;
}

/// Leaves the text as it is if it does not spell a value of the type.
Value::Variant readScalar(const std::string &text, ScalarType type) {
  if (type == String)
    return text;
  if (type != Bool)
    return isFloat(type) ? readNumber<double>(text) : readNumber<int64_t>(text);
  if (text == "true" || text == "false")
    return text == "true";
  return Value::Text{text};
}

} // namespace

BoundParameter::BoundParameter(const ParameterPlan &parameter, const Value &value)
    : type(parameter.type), extents(type.shape) {
  elements.reserve(1); // Even an empty tensor has an address.
  const auto *numbers = std::get_if<Value::Borrowed>(&value.variant());
  try {
    if (numbers)
      borrow(*numbers);
    else
      appendAxis(value, 0);
  } catch (const Error &error) {
    throw usageError("the parameter '{}' has type {}, but {}", parameter.name, type.spelling(),
                     error.message());
  }
  if (!type.isTensor)
    return;
  std::ranges::replace(extents, kDynamic, 0);
  tensorCell.resize(type.cellSize());
  type.setCell(tensorCell.data(), numbers && numbers->data ? numbers->data : elements.data(),
               extents);
}

void BoundParameter::borrow(const Value::Borrowed &numbers) {
  auto fits = [](int64_t given, int64_t wanted) {
    return given >= 0 && (wanted == kDynamic || given == wanted);
  };
  if (numbers.type != type.scalar || !std::ranges::equal(numbers.shape, type.shape, fits))
    throw usageError("the array has type {}",
                     Type{numbers.type, !numbers.shape.empty(), numbers.shape}.spelling());
  if (type.scalar == String)
    throw usageError("strings cannot be borrowed; give a list");
  int64_t bytes = type.denseBytes(numbers.shape);
  if (bytes > 0 && !numbers.data)
    throw usageError("the array has no data");
  if (!type.isTensor)
    return appendBytes(numbers.data, bytes);
  if (reinterpret_cast<uintptr_t>(numbers.data) % scalarSize(type.scalar) != 0)
    throw usageError("the array is not aligned to its element type");
  extents = numbers.shape;
  borrowed = numbers.owner;
}

void BoundParameter::appendAxis(const Value &value, size_t axis) {
  const auto *text = std::get_if<Value::Text>(&value.variant());
  if (axis == extents.size())
    return appendScalar(text ? readScalar(text->text, type.scalar) : value.variant());
  if (text)
    return appendAxis(readList(text->text), axis);
  const auto *items = std::get_if<Value::List>(&value.variant());
  if (!items)
    throw usageError("{} is not a list", spell(value.variant()));
  if (extents[axis] == kDynamic)
    extents[axis] = std::ssize(*items);
  if (extents[axis] != std::ssize(*items))
    throw usageError("a list has length {} where {} is needed", items->size(), extents[axis]);
  for (const Value &item : *items)
    appendAxis(item, axis + 1);
}

void BoundParameter::appendScalar(const Value::Variant &value) {
  const auto *integer = std::get_if<int64_t>(&value);
  if (type.scalar == String) {
    if (!std::holds_alternative<std::string>(value))
      throw usageError("{} is not a string", spell(value));
    const std::string &string = strings.emplace_back(std::get<std::string>(value));
    PipecString cell{string.data(), std::ssize(string)};
    appendBytes(&cell, sizeof cell);
  } else if (type.scalar == Bool) {
    if (!std::holds_alternative<bool>(value))
      throw usageError("{} is neither true nor false", spell(value));
    appendBytes(&std::get<bool>(value), 1);
  } else if (isFloat(type.scalar)) {
    if (!integer && !std::holds_alternative<double>(value))
      throw usageError("{} is not a number", spell(value));
    appendFloat(integer ? static_cast<double>(*integer) : std::get<double>(value));
  } else {
    if (!integer)
      throw usageError("{} is not an integer", spell(value));
    appendInteger(*integer);
  }
}

void BoundParameter::appendInteger(int64_t value) {
  size_t bytes = scalarSize(type.scalar);
  bool isSigned = type.scalar != U8 && type.scalar != U16 && type.scalar != U32;
  auto max = static_cast<int64_t>((uint64_t{1} << (8 * bytes - isSigned)) - 1);
  int64_t min = isSigned ? -max - 1 : 0;
  if (value < min || value > max)
    throw usageError("{} is out of range ({} to {})", value, min, max);
  static_assert(std::endian::native == std::endian::little);
  appendBytes(&value, bytes);
}

void BoundParameter::appendFloat(double value) {
  if (type.scalar == F64)
    return appendBytes(&value, sizeof value);
  if (type.scalar == F32) {
    if (auto single = static_cast<float>(value); std::isfinite(single) == std::isfinite(value))
      return appendBytes(&single, sizeof single);
  } else if (std::optional<uint16_t> half = toHalf(value, type.scalar)) {
    return appendBytes(&*half, sizeof *half);
  }
  throw usageError("{} is out of range", value);
}

void BoundParameter::appendBytes(const void *data, size_t bytes) {
  const auto *start = static_cast<const std::byte *>(data);
  elements.insert(elements.end(), start, start + bytes);
}

} // namespace pipec::runtime
