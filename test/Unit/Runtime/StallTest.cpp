// Callbacks that never return, and what only looks like a stall.

#include "ExternHarness.h"

#include <atomic>
#include <thread>

namespace pipec::test {
namespace {

using namespace std::chrono_literals;

/// What a callback uses must outlive a loader that leaves it running.
struct Scene {
  Gate entered, released, warned, freed;
  Lines warnings;
};

class Stall : public testing::Test {
protected:
  ~Stall() override { scene->released.arrive(); }

  /// Its function is stuck at 3, until it is released.
  Loader load(LoaderOptions options, bool isChunked = true) {
    options.onWarning = [scene = scene](const std::string &text) {
      scene->warnings.push_back(text);
      scene->warned.arrive();
    };
    std::shared_ptr<void> witness(nullptr, [scene = scene](void *) { scene->freed.arrive(); });
    auto function = [scene = scene, witness](int64_t x) {
      if (x == 3) {
        scene->entered.arrive();
        scene->released.await(1);
      }
      return x;
    };
    return Pipeline{.function = "fn", .isChunked = isChunked, .options = options}.load(
        6, counting().function("f", function));
  }

  const std::shared_ptr<Scene> scene = std::make_shared<Scene>();
};

constexpr const char *kCulprit = "the stage 'map' waits for the extern 'f'";

TEST_F(Stall, IsAWarningAndTheRunGoesOn) {
  Loader loader = load({.stallWarning = 0.5});
  std::jthread rescuer([&] {
    scene->warned.await(1);
    scene->released.arrive();
  });
  EXPECT_EQ(readEpoch(loader), numbers(6));
  EXPECT_THAT(
      scene->warnings,
      testing::Contains(std::string("t.pipe:2:9: warning: no progress for 0.5 s: ") + kCulprit));
}

TEST_F(Stall, IsAnErrorForAConsumerThatPolls) {
  for (bool isChunked : {false, true}) {
    Loader loader = load({.stallWarning = 0, .stallTimeout = 0.5}, isChunked);
    std::string error = errorOf([&] {
      do {
        while (!loader.waitFor(0s))
          std::this_thread::sleep_for(1ms);
      } while (loader.next());
    });
    EXPECT_THAT(error, AllOf(HasSubstr("t.pipe:2:9: error: no progress"), HasSubstr(kCulprit)));
    loader.setEpoch(0);
    EXPECT_EQ(errorOf([&] { loader.next(); }), error);
  }
  EXPECT_THAT(scene->warnings, testing::IsEmpty());
}

TEST_F(Stall, OfTheConsumersOwnThreadIsReportedApart) {
  std::string reported;
  auto onStuck = [&](const Error &error) {
    reported = error.what();
    scene->released.arrive();
  };
  Loader loader = load({.stallTimeout = 0.5, .onStuck = onStuck}, /*isChunked=*/false);
  EXPECT_THAT(readEpoch(loader).back(), HasSubstr(kCulprit));
  EXPECT_THAT(reported, HasSubstr(kCulprit));
}

TEST_F(Stall, IsNotWhatNobodyWaitsFor) {
  Loader loader = load({.stallWarning = 0.5, .stallTimeout = 0.5});
  loader.waitFor(0s);
  scene->entered.await(1);
  std::this_thread::sleep_for(1s);
  scene->released.arrive();
  EXPECT_EQ(readEpoch(loader), numbers(6));
  EXPECT_THAT(scene->warnings, testing::IsEmpty());
}

TEST_F(Stall, IsNotAnOutputThatTakesManySteps) {
  Externs slow = stream([](int64_t i) {
    std::this_thread::sleep_for(5ms);
    return i;
  });
  Pipeline whole{.tail = kShuffle, .options = {.stallTimeout = 0.75}};
  EXPECT_EQ(sorted(whole.read(300, slow)), sorted(numbers(300)));
}

TEST_F(Stall, DoesNotHoldUpTheDestructorAndIsFreedLater) {
  {
    Loader loader = load({.closeTimeout = 0.05});
    loader.waitFor(0s);
    scene->entered.await(1);
  }
  EXPECT_THAT(scene->warnings, ElementsAre(AllOf(HasSubstr("left running"), HasSubstr(kCulprit))));
  scene->released.arrive();
  scene->freed.await(1);
}

TEST_F(Stall, TimesMustNotBeNegative) {
  EXPECT_THAT(errorOf([&] { load({.stallTimeout = -1}); }),
              HasSubstr("usage error: the stall timeout must be at least 0"));
}

} // namespace
} // namespace pipec::test
