// Tests resizing against two references: exact arithmetic, and a scalar form of the fixed point.

#include "pipec/Runtime/Kernels/Resize.h"

#include "AxisFilter.h"
#include "Fixtures.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pipec::runtime::test {
namespace {

constexpr ResizeFilter kFilters[] = {ResizeFilter::Bilinear, ResizeFilter::Bicubic};

/// Bytes that touch an inaccessible page, at their start or at their end.
class GuardedBytes {
public:
  GuardedBytes(size_t size, bool atEnd) : mapped((size / page + 3) * page) {
    base = static_cast<uint8_t *>(
        mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(base + page, mapped - 2 * page, PROT_READ | PROT_WRITE);
    data = atEnd ? base + mapped - page - size : base + page;
  }
  ~GuardedBytes() { munmap(base, mapped); }

  uint8_t *data;

private:
  size_t page = getpagesize();
  size_t mapped;
  uint8_t *base;
};

Picture resizeBytes(const Picture &source, int64_t height, int64_t width, ResizeFilter filter,
                    bool guardEnd = true) {
  int64_t length = source.width * source.channels, stride = length + source.height % 5;
  int64_t targetSize = height * width * source.channels;
  GuardedBytes from((source.height - 1) * stride + length, guardEnd), to(targetSize, guardEnd);
  for (int64_t y = 0; y < source.height; ++y)
    std::copy_n(&source.samples[y * length], length, from.data + y * stride);
  resize(from.data, to.data, {source.channels, source.height, source.width, stride, height, width},
         filter);
  return {height, width, source.channels, {to.data, to.data + targetSize}};
}

/// Samples as `outer` x `size` x `inner`, for work along the middle axis.
struct Axis {
  int64_t outer, size, inner, targetSize;
};

Axis verticalAxis(const Picture &source, int64_t height, int64_t width) {
  return {1, source.height, width * source.channels, height};
}

Axis horizontalAxis(const Picture &source, int64_t height, int64_t width) {
  return {height, source.width, source.channels, width};
}

std::vector<int> fixedPointPass(const std::vector<int> &samples, Axis axis, ResizeFilter filter) {
  AxisFilter<int16_t> weights;
  weights.compute(axis.size, axis.targetSize, filter);
  std::vector<int> result;
  for (int64_t outer = 0; outer < axis.outer; ++outer) {
    for (int64_t target = 0; target < axis.targetSize; ++target) {
      auto [first, count] = weights.taps(target);
      for (int64_t inner = 0; inner < axis.inner; ++inner) {
        int64_t sum = 1 << (weights.fractionBits() - 1);
        for (int64_t i = 0; i < count; ++i)
          sum += samples[(outer * axis.size + first + i) * axis.inner + inner] *
                 weights.weights(target)[i];
        result.push_back(std::clamp(static_cast<int>(sum >> weights.fractionBits()), 0, 255));
      }
    }
  }
  return result;
}

double kernel(double x, ResizeFilter filter) {
  x = std::abs(x);
  if (filter == ResizeFilter::Bilinear)
    return x < 1 ? 1 - x : 0;
  constexpr double kA = -0.5;
  if (x < 1)
    return (kA + 2) * x * x * x - (kA + 3) * x * x + 1;
  return x < 2 ? kA * (x * x * x - 5 * x * x + 8 * x - 4) : 0;
}

std::vector<double> exactPass(const std::vector<double> &samples, Axis axis, ResizeFilter filter,
                              bool roundToBytes) {
  double step = static_cast<double>(axis.size) / axis.targetSize;
  std::vector<double> result(axis.outer * axis.targetSize * axis.inner);
  for (int64_t target = 0; target < axis.targetSize; ++target) {
    std::vector<double> weights(axis.size);
    for (int64_t i = 0; i < axis.size; ++i)
      weights[i] = kernel((i + 0.5 - (target + 0.5) * step) / std::max(step, 1.0), filter);
    double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int64_t i = 0; i < axis.size; ++i)
      for (int64_t outer = 0; weights[i] != 0 && outer < axis.outer; ++outer)
        for (int64_t inner = 0; inner < axis.inner; ++inner)
          result[(outer * axis.targetSize + target) * axis.inner + inner] +=
              samples[(outer * axis.size + i) * axis.inner + inner] * weights[i] / total;
  }
  if (roundToBytes)
    for (double &value : result)
      value = std::clamp(std::round(value), 0.0, 255.0);
  return result;
}

/// With `roundToBytes`, this is Pillow's definition: rows first, and bytes after each pass.
std::vector<double> exactResize(const Picture &source, int64_t height, int64_t width,
                                ResizeFilter filter, bool roundToBytes) {
  std::vector<double> rows =
      exactPass({source.samples.begin(), source.samples.end()},
                horizontalAxis(source, source.height, width), filter, roundToBytes);
  return exactPass(rows, verticalAxis(source, height, width), filter, roundToBytes);
}

TEST(Resize, EveryInstructionSetGivesTheScalarBitsAndStaysInBounds) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    auto extent = [&] { return drawInteger(random, 1, random() % 4 ? 70 : 4); };
    int64_t sourceHeight = extent(), sourceWidth = extent();
    Picture source = makePicture(sourceHeight, sourceWidth, drawInteger(random, 1, 5), seed);
    int64_t height = seed % 9 ? extent() : source.height;
    int64_t width = seed % 11 ? extent() : source.width;
    ResizeFilter filter = kFilters[seed % 2];

    std::vector<int> expected = source.samples;
    if (filter == ResizeFilter::Bilinear && height < source.height) {
      expected = fixedPointPass(expected, verticalAxis(source, height, source.width), filter);
      expected = fixedPointPass(expected, horizontalAxis(source, height, width), filter);
    } else {
      expected = fixedPointPass(expected, horizontalAxis(source, source.height, width), filter);
      expected = fixedPointPass(expected, verticalAxis(source, height, width), filter);
    }
    for (int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      for (bool guardEnd : {false, true})
        EXPECT_EQ(resizeBytes(source, height, width, filter, guardEnd).samples, expected)
            << "seed " << seed << " on " << hwy::TargetName(target);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Resize, BytesAreCloseToPillowsDefinition) {
  constexpr int64_t kSizes[][4] = {{90, 70, 33, 41}, {20, 30, 64, 77}, {65, 65, 64, 64},
                                   {80, 20, 30, 50}, {20, 80, 50, 30}, {1, 1, 9, 40},
                                   {6000, 9, 3, 9},  {9, 6000, 9, 3},  {2, 3, 300, 5}};
  for (ResizeFilter filter : kFilters) {
    for (auto [sourceHeight, sourceWidth, height, width] : kSizes) {
      Picture source = makePicture(sourceHeight, sourceWidth, 3);
      std::vector<double> expected = exactResize(source, height, width, filter, true);
      Picture actual = resizeBytes(source, height, width, filter);
      double total = 0;
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_NEAR(actual.samples[i], expected[i], 2) << sourceHeight << " x " << sourceWidth;
        total += std::abs(actual.samples[i] - expected[i]);
      }
      EXPECT_LE(total / expected.size(), 0.3) << sourceHeight << " x " << sourceWidth;
    }
  }
}

TEST(Resize, StripesAreAveragedNotAliased) {
  Picture stripes{64, 64, 1};
  for (int i = 0; i < 64 * 64; ++i)
    stripes.samples.push_back(i % 4 == 0 ? 255 : 0);
  Picture inside = resizeBytes(stripes, 16, 16, ResizeFilter::Bilinear).crop({0, 1, 16, 14});
  EXPECT_EQ(inside.samples, std::vector<int>(inside.samples.size(), 64));
}

TEST(Resize, WhiteStaysWhiteAtEveryRatio) {
  for (ResizeFilter filter : kFilters) {
    for (int64_t size : {1, 2, 3, 4, 7, 8, 16, 255, 256, 513, 100000}) {
      Picture white{1, size, 1, std::vector<int>(size, 255)};
      for (int64_t target : {1, 2, 3, 100})
        EXPECT_EQ(resizeBytes(white, 1, target, filter).samples, std::vector<int>(target, 255));
    }
  }
}

template <typename T>
void expectExactFloats(double tolerance) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Picture source = makePicture(seed + 1, drawInteger(random, 1, 40), seed % 5 + 1, seed);
    int64_t height = drawInteger(random, 1, 40), width = drawInteger(random, 1, 40);
    std::vector<T> from(source.samples.begin(), source.samples.end());
    // Leaves out the last column, so that the rows have gaps.
    int64_t stride = source.width * source.channels;
    source = source.crop({0, 0, source.height, std::max<int64_t>(source.width - 1, 1)});
    std::vector<double> expected = exactResize(source, height, width, kFilters[seed % 2], false);
    std::vector<T> to(expected.size());
    resize(from.data(), to.data(),
           {source.channels, source.height, source.width, stride, height, width},
           kFilters[seed % 2]);
    for (size_t i = 0; i < to.size(); ++i)
      ASSERT_NEAR(to[i], expected[i], tolerance) << "seed " << seed;
  }
}

TEST(Resize, FloatsAreNeitherRoundedNorClamped) {
  expectExactFloats<float>(1e-3);
  expectExactFloats<double>(1e-10);
}

} // namespace
} // namespace pipec::runtime::test
