// Spells numbers, strings, tensors and labels briefly.

#include "Views/Preview/Wording.h"

#include "Views/Text.h"
#include "pipec/Cli/Json.h"
#include "pipec/Support/Numerals.h"
#include "pipec/Support/Printable.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pipec::cli {
namespace {

/// More of a string than this is never shown, and so is not looked at.
constexpr size_t kLongestText = 4096;

bool isBinary(std::string_view bytes) {
  size_t odd = 0, length = std::min(bytes.size(), kLongestText);
  for (size_t at = 0; at < length;) {
    CodePoint character = decodeUtf8(bytes.substr(at));
    odd += isUnprintable(character.value) && (character.value < '\t' || character.value > '\r');
    at += character.length;
  }
  return odd > 1 && 10 * odd > length;
}

std::string spellString(std::string_view bytes) {
  if (isBinary(bytes))
    return fmt::format("<{} bytes>", withCommas(std::ssize(bytes)));
  std::string text;
  for (char byte : printable(bytes.substr(0, kLongestText)))
    text += byte == '\t' ? "\\t" : std::string{byte};
  return text;
}

/// Stops soon after the text has `width` characters.
void appendValue(std::string &out, const Slice &value, size_t width) {
  if (!value.shape.empty()) {
    out += '[';
    for (int64_t row = 0; row < value.shape[0] && widthOf(out) <= width; ++row)
      appendValue(out += row > 0 ? ", " : "", value.row(row), width);
    out += ']';
  } else if (value.type == ScalarType::String) {
    out += '"' + spellString(value.tensor().string()) + '"';
  } else if (isFloat(value.type)) {
    out += fmt::format("{:.5g}", value.numbers()[0]);
  } else {
    appendJson(out, value.tensor());
  }
}

std::string summarise(const Field &field, const Slice &value) {
  std::string text;
  if (field.spellType().find('?') != std::string::npos)
    text = fmt::format("[{}] ", fmt::join(value.shape, ", "));
  std::vector<double> numbers = value.numbers();
  size_t nans = std::erase_if(numbers, [](double number) { return std::isnan(number); });
  if (numbers.empty())
    return text + (nans > 0 ? "all NaN" : "empty");
  auto [low, high] = std::ranges::minmax(numbers);
  text += isFloat(value.type) ? fmt::format("{:.4g} to {:.4g}", low, high)
                              : fmt::format("{:.0f} to {:.0f}", low, high);
  return nans > 0 ? fmt::format("{}, {} NaN", text, nans) : text;
}

std::string nameOfClass(size_t index, const ClassNames &classes) {
  return index < classes.size() ? spellString(classes[index]) : fmt::format("class {}", index);
}

} // namespace

std::vector<std::string> describeLabel(const Slice &label, const ClassNames &classes) {
  std::vector<double> numbers = label.numbers();
  if (label.shape.empty()) {
    if (!isInteger(label.type) || numbers[0] < 0 || numbers[0] >= std::ssize(classes))
      return {};
    auto index = static_cast<size_t>(numbers[0]);
    return {fmt::format("{} {}", index, nameOfClass(index, classes))};
  }

  // Integers may as well be a list of classes, unless there is one for each class.
  bool isVector = isFloat(label.type) || numbers.size() == classes.size();
  auto isShare = [](double number) { return number >= 0 && number <= 1; };
  if (!isVector || numbers.size() < 2 || !std::ranges::all_of(numbers, isShare))
    return {};
  bool isMixture = std::abs(std::reduce(numbers.begin(), numbers.end()) - 1) < 0.02;
  bool isSet = std::ranges::all_of(numbers, [](double share) { return share == 0 || share == 1; });
  if (!isMixture && !isSet)
    return {};

  // Smoothing gives the same small share to all the other classes.
  double least = std::ranges::min(numbers);
  double floor = std::ranges::count(numbers, least) > 1 && !isSet ? least : 0;
  std::vector<size_t> order(numbers.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t index) { return numbers[index] <= floor; });
  std::ranges::sort(order, {}, [&](size_t index) { return std::pair(-numbers[index], index); });
  std::vector<std::string> parts;
  for (size_t index : order) {
    std::string name = nameOfClass(index, classes);
    parts.push_back(isSet ? name : fmt::format("{:.2f} {}", numbers[index], name));
  }
  return parts;
}

std::string describeValue(const Field &field, size_t sample, const ClassNames &classes,
                          size_t width) {
  const Slice &value = field.values[sample];
  std::string text;
  if (value.type == ScalarType::String && value.shape.empty()) {
    text = spellString(value.tensor().string());
    // Paths differ at their ends.
    bool isPath = text.find('/') != std::string::npos && text.size() < kLongestText &&
                  (text.find(' ') == std::string::npos || field.name.ends_with("path"));
    return isPath ? keepEnd(text, width) : keepStart(text, width);
  }
  if (value.shape.empty() && value.type == ScalarType::F32)
    text = fmt::to_string(value.tensor().values<float>()[0]);
  else if (value.shape.empty() && value.type == ScalarType::F64)
    text = fmt::to_string(value.tensor().values<double>()[0]);
  else if (field.isDrawn())
    text = summarise(field, value);
  else if (field.role == Field::Role::Label)
    text = fmt::to_string(fmt::join(describeLabel(value, classes), " + "));
  if (text.empty())
    appendValue(text, value, width);
  return keepStart(text, width);
}

} // namespace pipec::cli
