// The profiler's judgement, on given figures, and its history, on given times.

#include "Core/Metering/History.h"
#include "Profile/Judgement.h"
#include "Profile/Wording.h"

#include <gmock/gmock.h>

#include <numeric>
#include <utility>

namespace pipec::runtime {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Ten seconds on two cores, in which the consumer only waits. Stage n is on line n of "t.pipe".
class Judgement : public testing::Test {
protected:
  Judgement() {
    run.waitSeconds = 10;
    run.threads = run.cores = 2;
    run.cacheBudget = int64_t{1} << 30;
    run.totals.samples = 1000;
    run.stages.reserve(8);
    add("setup");
  }

  StageFigures &add(const std::string &name) {
    size_t number = run.stages.size();
    StageFigures &stage = run.stages.emplace_back();
    stage.name = stage.op = name;
    stage.location = "t.pipe:" + std::to_string(number) + ":3";
    stage.lines = {static_cast<int>(number)};
    stage.elements = stage.kernelRows = 1000;
    stage.hasKernel = name == "map" || name == "batch";
    stage.hasFixedValues = true;
    stage.hasFixedOrder = name != "shuffle" && (number < 2 || run.stages[number - 1].hasFixedOrder);
    if (number > 1)
      stage.inputs = {number - 1};
    stage.work.reserve(8);
    addWork("opening", Work::Open, 0, 0, 0);
    return stage;
  }

  /// To the last stage, which is on one thread at least for `busy` seconds.
  PartFigures &addWork(const std::string &name, Work work, double cpu, double threads,
                       double busy) {
    StageFigures &stage = run.stages.back();
    stage.busySeconds = std::min(10.0, stage.busySeconds + busy);
    stage.peakWidth = std::max(stage.peakWidth, static_cast<int>(ratio(threads, busy)));
    PartFigures part{{name, stage.location, stage.hasKernel ? 1000 : 0, cpu, threads}, work};
    part.busySeconds = busy;
    return stage.work.emplace_back(part);
  }

  PartFigures &addPooled(const std::string &name, Work work, double cpu, double slowdown = 1) {
    PartFigures &part = addWork(name, work, cpu, cpu * slowdown, cpu * slowdown / 2);
    part.isPooled = true;
    return part;
  }

  /// A shuffled folder of 500 photos, twice, on busy cores. The decode is on line 20.
  PartFigures &addPhotos(double slowdown = 1) {
    StageFigures &source = add("image_folder");
    source.isAddressed = true;
    source.length = 500;
    addWork("reading", Work::Read, 1 / slowdown, 1, 1);
    add("shuffle");
    add("batch");
    PartFigures &decode = addPooled("decode_image", Work::Decode, 14 / slowdown, slowdown);
    decode.location = "t.pipe:20:9";
    decode.cache = {.saved = 1, .isKept = true};
    decode.bytes = 2e8;
    decode.wholeBytes = 5e8;
    addPooled("resize", Work::Resize, 3 / slowdown, slowdown).bytes = 1.5e8;
    addPooled("generated code", Work::Generated, 1 / slowdown, slowdown);
    return decode;
  }

  void letConsumerStep(double seconds) {
    run.stepSeconds = seconds;
    run.waitSeconds = 10 - seconds;
  }

  Profile judged() const { return judge(run); }

  RunFigures run;
};

TEST_F(Judgement, OnBusyCoresTheCostliestPartIsNamedByItsOwnLine) {
  addPhotos();
  EXPECT_EQ(judged().bottleneck,
            "t.pipe:20: decode_image takes 74% of the CPU time, with 2 threads 95% busy");
}

TEST_F(Judgement, ThreadsThatLoseTheirCoresAreStillBusy) {
  addPhotos(/*slowdown=*/10);
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:20: decode_image"));
  EXPECT_THAT(judged().advice, Contains(HasSubstr("had a core for only 10%")));
}

TEST_F(Judgement, LatencyIsAtFaultOnlyIfItLeavesTheCoresIdle) {
  PartFigures &decode = addPhotos();
  PartFigures &reading = run.stages[1].work.back();
  reading.threadSeconds = 160;
  reading.busySeconds = run.stages[1].busySeconds = 10;
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:20: decode_image"));
  decode.cpuSeconds = decode.threadSeconds = 7;
  EXPECT_EQ(judged().bottleneck, "t.pipe:1: reading in image_folder takes 100% of the run, on 16.0 "
                                 "threads that mostly wait");
  EXPECT_THAT(judged().advice, Contains(HasSubstr("an element waits 160 ms")));
}

TEST_F(Judgement, ReadsFromThePageCacheAreWorkForTheCores) {
  run.threads = run.cores = 64;
  add("image_folder");
  addWork("reading", Work::Read, 20, 20, 10);
  add("map");
  addPooled("decode_image", Work::Decode, 400);
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:2: decode_image"));
}

TEST_F(Judgement, OneBusyThreadOutweighsMoreWorkThatIsShared) {
  run.threads = run.cores = 8;
  add("csv");
  addWork("decompressing", Work::Inflate, 9.5, 9.5, 9.5);
  addPooled("parsing", Work::Parse, 30);
  EXPECT_EQ(judged().bottleneck,
            "t.pipe:1: decompressing in csv takes 95% of the run, on one thread");
  EXPECT_THAT(judged().advice, Contains(HasSubstr("interleave")));
}

TEST_F(Judgement, AnExternWithEffectsIsNeverCached) {
  add("range");
  add("map");
  addWork("extern fetch", Work::Extern, 0.5, 10, 10).hasEffects = true;
  add("map");
  addPooled("resize", Work::Resize, 1).cache = {.saved = 1, .isKept = true};
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:2: extern fetch takes 100%"));
  EXPECT_THAT(judged().advice,
              Contains(AllOf(HasSubstr("10.0 ms a call"), HasSubstr("`extern pure fn`"))));
  EXPECT_FALSE(judged().cache);
}

TEST_F(Judgement, TheConsumerIsAtFaultOnceItHardlyWaits) {
  addPhotos();
  letConsumerStep(9);
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:20:"));
  EXPECT_THAT(judged().advice, Contains(HasSubstr("needs 3 cores")));
  run.firstWaitSeconds = 0.9;
  EXPECT_EQ(judged().bottleneck, "consumer");
  EXPECT_FALSE(judged().cache);
}

TEST_F(Judgement, AStartThatOutlastsTheStepsIsThePipelines) {
  add("tfrecord");
  addWork("indexing", Work::Open, 8, 8, 8);
  run.openSeconds = 8;
  run.stepSeconds = 2;
  run.waitSeconds = 0;
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:1: indexing"));
  EXPECT_THAT(judged().advice, Contains(HasSubstr("80% of the run")));
}

TEST_F(Judgement, WithNoOverlapTheLongerSideIsAtFault) {
  run.overlaps = false;
  add("text_lines");
  addWork("reading", Work::Read, 3, 3, 3);
  letConsumerStep(7);
  EXPECT_EQ(judged().bottleneck, "consumer");
  EXPECT_THAT(judged().advice, Contains(HasSubstr("prefetch()")));
  letConsumerStep(2);
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:1: reading"));
}

TEST_F(Judgement, ACacheHoldsWholeImagesAndLeavesTheRandomWork) {
  addPhotos();
  std::optional<CacheForecast> cache = judged().cache;
  ASSERT_TRUE(cache);
  EXPECT_EQ(cache->location, "t.pipe:20:9");
  EXPECT_EQ(cache->bytes, 500 * (500'000 + 73));
  // Four seconds of work are left, for two cores.
  EXPECT_NEAR(cache->samplesPerSecond, 500, 5);
  EXPECT_THAT(judged().advice, Contains(AllOf(HasSubstr("238.5 MiB"), Not(HasSubstr("budget")))));
  run.cacheBudget = 1 << 20;
  EXPECT_THAT(judged().advice, Contains(HasSubstr("is only 1.0 MiB")));
}

TEST_F(Judgement, NewMemoryIsNeitherTheCulpritNorLeftByACache) {
  addPhotos();
  addPooled("touching new memory", Work::Open, 20).isWarmUp = true;
  EXPECT_THAT(judged().bottleneck, StartsWith("t.pipe:20: decode_image"));
  EXPECT_THAT(judged().advice, Contains(HasSubstr("new memory took 51%")));
  EXPECT_NEAR(judged().cache.value().samplesPerSecond, 500, 5);
}

TEST_F(Judgement, ACacheSavesItsShareOfGeneratedCodeAndOfTheJobsForIt) {
  add("range");
  add("batch");
  addWork("arranging", Work::Arrange, 2, 2, 2);
  addPooled("generated code", Work::Generated, 18).cache = {.saved = 0.9, .isKept = true};
  EXPECT_NEAR(judged().cache.value().samplesPerSecond, 1000, 1);
}

TEST_F(Judgement, ACacheCannotOutrunTheConsumer) {
  addPhotos();
  letConsumerStep(5);
  EXPECT_NEAR(judged().cache.value().samplesPerSecond, 200, 1);
}

TEST_F(Judgement, AShuffledStreamIsStillReadUnderACache) {
  addPhotos();
  run.stages[1].isAddressed = false;
  run.stages[1].length.reset();
  CacheForecast cache = judged().cache.value();
  EXPECT_NEAR(cache.samplesPerSecond, 400, 5);
  EXPECT_FALSE(cache.bytes);
  EXPECT_THAT(judged().advice, Contains(HasSubstr("for each element")));
}

TEST_F(Judgement, NoCacheIsForecastForRandomWorkOrBesideAnother) {
  PartFigures &decode = addPhotos();
  Cacheability repeats = std::exchange(decode.cache, {});
  EXPECT_FALSE(judged().cache);
  decode.cache = repeats;
  add("cache");
  run.totals.cacheHits = 250;
  run.totals.cacheMisses = 750;
  EXPECT_FALSE(judged().cache);
  EXPECT_THAT(judged().advice, Contains(HasSubstr("75% of the elements were still filling")));
  run.totals.cacheBytes = run.cacheBudget;
  EXPECT_THAT(judged().advice, Contains(HasSubstr("Raise --cache-memory")));
  run.stages.back().capacity = run.totals.cacheBytes = 2048;
  EXPECT_THAT(judged().advice, Contains(AllOf(HasSubstr("2.0 KiB"), HasSubstr("--auto-cache"))));
  run.stages.back().isOnDisk = true;
  EXPECT_THAT(judged().advice, Not(Contains(HasSubstr("budget"))));
}

TEST_F(Judgement, OfExternsThatTakeTurnsTheOneThatComputesIsAtFault) {
  add("items").length = 1000;
  addWork("extern source items", Work::Extern, 0.2, 9.9, 9.9).takesTurns = true;
  add("map");
  PartFigures &slow = addWork("extern slow", Work::Extern, 9, 40, 9.5);
  slow.takesTurns = true;
  for (double step : {0.0, 9.9}) {
    run.waitSeconds = 10 - (run.stepSeconds = step);
    EXPECT_THAT(judged().bottleneck, AllOf(StartsWith("t.pipe:2: extern slow"), HasSubstr("GIL")));
    EXPECT_FALSE(judged().cache);
  }
  slow.cpuSeconds = 4;
  EXPECT_EQ(judged().bottleneck, "consumer");
}

TEST_F(Judgement, IdleCoresAreNoReasonForACache) {
  add("range").length = 1000;
  addWork("arranging", Work::Arrange, 0.01, 0.01, 0.01);
  add("map");
  addWork("generated code", Work::Generated, 6, 6, 6);
  EXPECT_FALSE(judged().cache);
}

TEST_F(Judgement, AnExternSourceMayHaveTheNameOfAnOperator) {
  addPhotos();
  for (const char *name : {"take", "shuffle", "cache"}) {
    run.stages[1].name = name;
    EXPECT_TRUE(judged().cache) << name;
  }
}

TEST_F(Judgement, ApproximationIsOfferedOnlyWhereMostPixelsAreDropped) {
  PartFigures &decode = addPhotos();
  EXPECT_THAT(judged().advice, Not(Contains(HasSubstr("--approximate"))));
  decode.bytes *= 15;
  EXPECT_THAT(judged().advice, Contains(AllOf(HasSubstr("1 in 20"), HasSubstr("--approximate"))));
}

TEST_F(Judgement, ARunOfNoTimeHasNoFigureThatIsNotANumber) {
  add("range");
  run.waitSeconds = 0;
  run.totals.samples = 0;
  EXPECT_THAT(judged().text() + judged().json(),
              AllOf(Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
}

TEST(History, KeepsAllTheTimeOfARunThatOutgrowsItsBins) {
  constexpr Nanos kDay = 86'400'000'000'000;
  History history(2);
  history.addLoad(1, 100, 5000, 3);
  history.addLoad(0, kDay / 2, kDay, 1);
  std::span<const Nanos> late = history.binsOf(0), early = history.binsOf(1);
  EXPECT_EQ(early[0], 3 * 4900);
  EXPECT_EQ(std::accumulate(late.begin(), late.end(), Nanos{0}), kDay / 2);
  EXPECT_EQ(late[kDay / 2 / history.binLength() - 1], 0);
  EXPECT_EQ(late[kDay / 2 / history.binLength() + 1], history.binLength());
}

TEST(History, KeepsOnlyTheLatestSpans) {
  History history(1);
  for (Nanos time = 0; time < Nanos{History::kMostSpans} + 10; ++time)
    history.addSpan({time, time + 1});
  EXPECT_EQ(history.latestSpans().size(), History::kMostSpans);
  EXPECT_EQ(history.spansFrom(), 10);
  EXPECT_EQ(std::ranges::min(history.latestSpans(), {}, &Span::begin).begin, 10);
}

TEST(Wording, OfPlacesAndFigures) {
  EXPECT_EQ(Place("c:/a:b.pipe:12:7").text(), "c:/a:b.pipe:12");
  EXPECT_EQ(Place("<unknown>").text(), "<unknown>:0");
  EXPECT_EQ(spellLines(std::vector{3, 6, 7, 8, 14, 15}), "3, 6-8, 14-15");
  EXPECT_EQ(spellRate(9397), "9,400");
  EXPECT_EQ(quoteJson("a\"\t\xff"), R"("a\"\t\\xff")");
}

} // namespace
} // namespace pipec::runtime
