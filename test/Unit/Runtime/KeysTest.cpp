// Pins the seeded streams, and checks that they are uniform.

#include "Harness.h"

#include "Core/CropBox.h"
#include "Core/Keys.h"

#include <cmath>

namespace pipec::test {
namespace {

using namespace runtime;

TEST(KnownAnswers, PhiloxMatchesRandom123) {
  EXPECT_THAT(philox({0, 0, 0, 0}, 0), ElementsAre(0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8));
  EXPECT_THAT(philox({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}, 0x299F31D0A4093822),
              ElementsAre(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1));
}

// These came from a separate program, written in Python to the definitions in docs/runtime.md.
TEST(KnownAnswers, StreamsOfSeed42InEpoch1) {
  auto stream = [](const Dataset &dataset) { return run(dataset, {.seed = 42}, 1); };
  EXPECT_THAT(stream(Dataset::range(10).shuffle({}, 3).batch(10)),
              ElementsAre("[1 0 9 5 7 4 6 2 8 3]"));
  EXPECT_THAT(stream(Dataset::range(10).shuffle(4, 3).batch(10)),
              ElementsAre("[0 4 3 1 2 8 5 9 6 7]"));
  EXPECT_THAT(stream(Dataset::range(3).map(kDraw)),
              ElementsAre("377826123", "318007955", "357303223"));
  EXPECT_THAT(stream(Dataset::range(2).batch(2).map(kDraw)), ElementsAre("743978205"));
  EXPECT_THAT(stream(Dataset::zip(Dataset::range(1), Dataset::range(1)).map(kDraw)),
              ElementsAre("281327831"));

  Permutation order(100000, streamKey(42, 1, 3));
  EXPECT_THAT((std::array{order[0], order[1], order[2], order[3]}),
              ElementsAre(177, 99976, 32409, 3009));
  auto [y, x, height, width] = drawCropBox(42, {375, 500}, {0.08, 1}, {0.75, 4.0 / 3});
  EXPECT_THAT((std::array{y, x, height, width}), ElementsAre(17, 93, 324, 296));
}

/// Expects Pearson's statistic within five deviations of its mean.
void expectUniform(const std::map<int64_t, int> &counts, size_t cells, int trials) {
  ASSERT_EQ(counts.size(), cells);
  double expected = trials / static_cast<double>(cells);
  double statistic = 0;
  for (auto [cell, count] : counts)
    statistic += (count - expected) * (count - expected) / expected;
  auto freedom = static_cast<double>(cells - 1);
  EXPECT_NEAR(statistic, freedom, 5 * std::sqrt(2 * freedom));
}

TEST(Permutation, TakesEachValueOnce) {
  for (int64_t length : {0, 1, 2, 4096, 4097, 8192, 8193, 50001}) {
    Permutation order(length, length);
    std::vector<bool> seen(length);
    for (int64_t i = 0; i < length; ++i)
      seen.at(order[i]) = true;
    EXPECT_EQ(std::count(seen.begin(), seen.end(), true), length);
  }
}

TEST(Permutation, OfATinyLengthIsUniform) {
  constexpr int kTrials = 24000;
  for (auto [length, orders] : {std::pair(2, 2), {3, 6}, {5, 120}}) {
    std::map<int64_t, int> counts;
    for (int epoch = 0; epoch < kTrials; ++epoch) {
      Permutation order(length, streamKey(0, epoch, 0));
      int64_t digits = 0;
      for (int i = 0; i < length; ++i)
        digits = digits * length + order[i];
      ++counts[digits];
    }
    expectUniform(counts, orders, kTrials);
  }
}

TEST(Permutation, OfAGreatLengthLeavesNeighboursUnrelated) {
  constexpr int kTrials = 40000;
  for (int64_t length : {int64_t{5000}, int64_t{1000000000000}}) {
    std::map<int64_t, int> leading, trailing;
    for (int epoch = 0; epoch < kTrials; ++epoch) {
      Permutation order(length, streamKey(0, epoch, 0));
      ++leading[order[0] * 20 / length * 20 + order[1] * 20 / length];
      ++trailing[order[0] % 20 * 20 + order[64] % 20];
    }
    expectUniform(leading, 400, kTrials);
    expectUniform(trailing, 400, kTrials);
  }
}

TEST(CropBox, KeepsWithinItsBounds) {
  for (uint64_t key = 0; key < 2000; ++key) {
    auto [y, x, height, width] = drawCropBox(key, {300, 400}, {0.2, 0.5}, {0.75, 1.5});
    EXPECT_TRUE(y >= 0 && x >= 0 && y + height <= 300 && x + width <= 400);
    EXPECT_NEAR(height * width / 120000.0, 0.35, 0.155);
    EXPECT_NEAR(1.0 * width / height, 1.125, 0.385);
  }
}

TEST(CropBox, FallsBackOnTheCentre) {
  auto box = [](ImageSize image) {
    auto [y, x, height, width] = drawCropBox(1, image, {2, 3}, {0.5, 2});
    return std::array{y, x, height, width};
  };
  EXPECT_THAT(box({10, 100}), ElementsAre(0, 40, 10, 20));
  EXPECT_THAT(box({101, 10}), ElementsAre(40, 0, 20, 10));
  EXPECT_THAT(box({1, 1}), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(errorOf([&] { box({0, 5}); }), HasSubstr("empty image"));
  EXPECT_THAT(errorOf([] { drawCropBox(1, {5, 5}, {1, 0.5}, {1, 1}); }), HasSubstr("[1, 0.5]"));
}

} // namespace
} // namespace pipec::test
