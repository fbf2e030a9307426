// Undoes the usual ways of normalising an image, and stretches any other.

#include "Views/Preview/Levels.h"

#include "pipec/Cli/WrongCall.h"
#include "pipec/Support/Numerals.h"

#include <algorithm>
#include <cmath>

namespace pipec::cli {
namespace {

constexpr double kWhite = 255;
/// The share of a range by which resampling and jitter may overshoot it.
constexpr double kOvershoot = 0.2;

Levels fromRange(double low, double high) {
  Levels levels{.description = fmt::format("from {:.5g} to {:.5g}", low, high)};
  levels.scale.fill(kWhite / (high - low));
  levels.offset.fill(-low * levels.scale[0]);
  return levels;
}

Levels imageNet() {
  return {{58.395, 57.12, 57.375, 1},
          {123.675, 116.28, 103.53, 0},
          "with ImageNet's mean and deviation undone"};
}

Levels fromOptions(const Field &field, const PreviewOptions &options) {
  int64_t channels = Geometry(field.values.front(), field.layout).channels;
  auto spread = [&](const char *option, std::vector<double> numbers, double fallback) {
    if (numbers.size() > 1 && std::ssize(numbers) != channels)
      wrongCall("{} has {} numbers, but '{}' has {}", option, numbers.size(), field.name,
                withNoun(channels, "channel"));
    numbers.resize(4, numbers.empty() ? fallback : numbers.front());
    return numbers;
  };
  std::vector<double> mean = spread("--mean", options.mean, 0);
  std::vector<double> deviation = spread("--std", options.deviation, 1);
  auto isSmall = [](double number) { return std::abs(number) <= 1; };
  double unit =
      std::ranges::all_of(mean, isSmall) && std::ranges::all_of(deviation, isSmall) ? kWhite : 1;
  Levels levels{.description = "with the given mean and deviation undone"};
  for (size_t channel = 0; channel < 4; ++channel) {
    levels.scale[channel] = deviation[channel] * unit;
    levels.offset[channel] = mean[channel] * unit;
  }
  return levels;
}

/// Of the finite numbers of all samples.
struct Survey {
  explicit Survey(const Field &field) {
    Levels usual = imageNet();
    for (const Slice &value : field.values) {
      Geometry image(value, field.layout);
      std::vector<double> numbers = value.numbers();
      for (int64_t at = 0; at < std::ssize(numbers); ++at) {
        if (!std::isfinite(numbers[at]))
          continue;
        ++count;
        low = std::min(low, numbers[at]);
        high = std::max(high, numbers[at]);
        double level = image.channels == 3 ? usual.of(numbers[at], image.channelAt(at)) : -kWhite;
        bool isInside = level > -2 && level < kWhite + 2;
        insideImageNet += isInside;
        bytesOfImageNet += isInside && std::abs(level - std::rint(level)) < 0.01;
      }
    }
  }

  bool isWithin(double from, double to) const {
    double slack = kOvershoot * (to - from);
    return low >= from - slack && high <= to + slack;
  }

  int64_t count = 0;
  double low = HUGE_VAL, high = -HUGE_VAL;
  /// How many become levels under ImageNet's figures, and how many of those are whole.
  int64_t insideImageNet = 0, bytesOfImageNet = 0;
};

Levels guessForFloats(const Survey &survey) {
  // Even a dull image, whose range tells nothing, is made of bytes.
  if (2 * survey.bytesOfImageNet > survey.count)
    return imageNet();
  if (survey.isWithin(0, 1))
    return fromRange(0, 1);
  if (survey.isWithin(-1, 1))
    return fromRange(-1, 1);
  // Random erasing leaves a little noise outside the range.
  if (survey.low < 0 && 100 * survey.insideImageNet >= 99 * survey.count)
    return imageNet();
  if ((survey.isWithin(0, kWhite) && survey.high > 16) || survey.low == survey.high)
    return fromRange(0, kWhite);
  return fromRange(survey.low, survey.high);
}

} // namespace

Levels findLevels(const Field &field, const PreviewOptions &options) {
  ScalarType type = field.scalar();
  if (type == ScalarType::Bool)
    return fromRange(0, 1);
  if (type == ScalarType::U8)
    return fromRange(0, kWhite);
  if (isFloat(type) && (!options.mean.empty() || !options.deviation.empty()))
    return fromOptions(field, options);
  Survey survey(field);
  if (isFloat(type))
    return guessForFloats(survey);
  if (survey.low >= survey.high || (survey.low >= 0 && survey.high <= kWhite))
    return fromRange(0, kWhite);
  return fromRange(std::min(survey.low, 0.0), survey.high);
}

} // namespace pipec::cli
