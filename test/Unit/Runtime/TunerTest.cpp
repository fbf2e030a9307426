// The tuner's rules, on made-up times.

#include "Core/Tuner.h"

#include <gtest/gtest.h>

#include <functional>

namespace pipec::runtime {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kMegabyte = 1 << 20;
constexpr WidthTuner::Limits kLimits{.narrowest = 2, .first = 8, .widest = 64, .slowRow = 50us};

/// Runs jobs of which `offered` are ready at a time, and returns the mean width of the later half.
double settle(WidthTuner &tuner, int offered, const std::function<Seconds(int running)> &jobTime) {
  constexpr int kJobs = 10000;
  double sum = 0;
  for (int job = 0; job < kJobs; ++job) {
    int running = std::min(offered, tuner.width());
    Seconds time = jobTime(running);
    tuner.record({1, time * (offered - running) / running, time, running});
    sum += job < kJobs / 2 ? 0 : tuner.width();
  }
  return sum / (kJobs / 2.0);
}

Seconds sleeps(int running) { return 10ms; }

TEST(WidthTuner, WidensUntilNoJobQueues) {
  WidthTuner tuner(kLimits);
  EXPECT_EQ(settle(tuner, 6, sleeps), 8);
  EXPECT_EQ(settle(tuner, 30, sleeps), 32);
  EXPECT_NEAR(settle(tuner, 500, sleeps), 64, 2);
}

TEST(WidthTuner, FollowsAChangeOfSpeedBothWays) {
  WidthTuner tuner(kLimits);
  EXPECT_NEAR(settle(tuner, 100, sleeps), 64, 2);
  EXPECT_EQ(settle(tuner, 100, [](int) { return 1us; }), 2);
  EXPECT_NEAR(settle(tuner, 100, sleeps), 64, 2);
}

TEST(WidthTuner, NarrowsWhenItsThreadsGoUnused) {
  WidthTuner tuner(kLimits);
  settle(tuner, 100, sleeps);
  EXPECT_EQ(settle(tuner, 1, sleeps), 2);
}

TEST(WidthTuner, StopsWhereJobsOnlyContend) {
  WidthTuner tuner(kLimits);
  auto serves = [](int most) {
    return [most](int running) { return 10ms * std::max(1.0, 1.0 * running / most); };
  };
  EXPECT_NEAR(settle(tuner, 100, serves(2)), 2, 1);
  EXPECT_NEAR(settle(tuner, 100, serves(16)), 16, 2);
  EXPECT_NEAR(settle(tuner, 100, serves(64)), 64, 2);
  EXPECT_NEAR(settle(tuner, 100, serves(4)), 4, 1);
}

TEST(GrainTuner, GivesOneRowUntilRowsAreMeasuredToBeFast) {
  GrainTuner tuner;
  EXPECT_EQ(tuner.grain(4096, 16), 1);
  int jobs = 0;
  for (int64_t rows = 0; rows < 1'000'000; ++jobs) {
    int64_t grain = tuner.grain(4096, 16);
    tuner.record(grain, grain * 50ns);
    rows += grain;
  }
  EXPECT_LT(jobs, 250);
}

TEST(GrainTuner, FollowsAChangeOfSpeedBothWays) {
  GrainTuner tuner;
  auto after = [&](int jobs, Seconds row) {
    while (jobs-- > 0)
      tuner.record(100, 100 * row);
    return tuner.grain(4096, 16);
  };
  EXPECT_NEAR(after(1, 1us), 500, 1);
  EXPECT_GT(after(1, 1ms), 250) << "one stall is no change of speed";
  EXPECT_EQ(after(15, 1ms), 1);
  EXPECT_NEAR(after(50, 1us), 500, 1);
}

int64_t depthOf(const DepthTuner &tuner, int64_t chunkBytes) {
  int64_t chunks = 0;
  while (tuner.hasRoom({chunks, chunks * chunkBytes, chunkBytes}))
    ++chunks;
  return chunks;
}

int64_t after(DepthTuner &tuner, int takes, int64_t chunkBytes, Seconds waited, bool isHeldBack) {
  while (takes-- > 0)
    tuner.record({10ms, waited, isHeldBack ? depthOf(tuner, chunkBytes) : 0});
  return depthOf(tuner, chunkBytes);
}

TEST(DepthTuner, StartsDeepOnlyForSmallChunks) {
  DepthTuner tuner(2, 4096 * kMegabyte);
  EXPECT_EQ(depthOf(tuner, 8), 32);
  EXPECT_EQ(depthOf(tuner, 40 * kMegabyte), 3);
}

TEST(DepthTuner, DeepensOnlyIfItStarvesTheConsumerAndHoldsBackTheProducer) {
  DepthTuner tuner(2, 4096 * kMegabyte);
  EXPECT_EQ(after(tuner, 1000, 8, 9ms, false), 32);
  EXPECT_EQ(after(tuner, 1024, 8, 0ms, true), 32);
  EXPECT_EQ(after(tuner, 32, 8, 9ms, true), 32) << "one round may be chance";
  EXPECT_EQ(after(tuner, 64, 8, 9ms, true), 64);
  EXPECT_EQ(after(tuner, 1000, 8, 9ms, true), 256);
  EXPECT_EQ(after(tuner, 10000, 8, 0ms, true), 32);
}

TEST(DepthTuner, DeepensForAConsumerThatComesInBursts) {
  DepthTuner tuner(2, 4096 * kMegabyte);
  for (int64_t depth : {3, 6}) {
    tuner.record({200ms, 0ms, 3});
    after(tuner, 2, 10 * kMegabyte, 0ms, false);
    EXPECT_EQ(after(tuner, 3, 10 * kMegabyte, 9ms, false), depth);
  }
}

TEST(DepthTuner, DoesNotBlameAWaitOnAMomentOfFullness) {
  DepthTuner tuner(2, 4096 * kMegabyte);
  for (int take = 0; take < 1000; ++take) {
    tuner.record({10us, 0ms, 32});
    tuner.record({10ms, 9ms, 0});
  }
  EXPECT_EQ(depthOf(tuner, 8), 32);
}

TEST(DepthTuner, KeepsWithinItsShareOfTheBudget) {
  DepthTuner small(2, 200 * kMegabyte), large(2, 65536 * kMegabyte);
  EXPECT_EQ(after(small, 1000, 10 * kMegabyte, 9ms, true), 5);
  EXPECT_EQ(after(large, 1000, 10 * kMegabyte, 9ms, true), 16);
}

} // namespace
} // namespace pipec::runtime
