// Caches, budgets and pools, judged by the work that they count.

#include "Core/BufferPool.h"
#include "Harness.h"

namespace pipec::test {
namespace {

constexpr int kPhotos = 40;

class Cache : public testing::Test {
protected:
  Cache() {
    for (int i = 0; i < kPhotos; ++i)
      folder.write("a/" + std::to_string(i) + ".png", png(10, 10 + i, i));
  }

  Dataset files() const { return Dataset::imageFolder(folder.path, {"data", "label"}); }

  static LoaderStats statsAfter(int epochs, const Dataset &dataset, LoaderOptions options = {}) {
    options.epochs = epochs;
    Loader loader = dataset.load(options);
    for (int epoch = 0; epoch < epochs; ++epoch)
      EXPECT_EQ(std::ssize(readEpoch(loader)), kPhotos);
    return loader.stats();
  }

  TempFolder folder;
};

TEST_F(Cache, DecodesAndReadsEachFileOnce) {
  for (const Dataset &dataset : {files().shuffle().map(kDecode, {1}).cache(1, false),
                                 files().shuffle(7).map(kDecode).map({}, {0}).cache(2, false),
                                 files().map(kDecode).cache(1, true).shuffle(),
                                 files().map(kDecode).prefetch().cache(0, true).shuffle(9)}) {
    EXPECT_NE(run(dataset, {}, 0), run(dataset, {}, 1));
    for (int threads : {1, 2, 7}) {
      LoaderStats stats = statsAfter(3, dataset, {.threads = threads});
      EXPECT_EQ(stats.decodes, kPhotos);
      EXPECT_EQ(stats.filesRead, kPhotos);
      EXPECT_EQ(stats.cacheMisses, kPhotos);
      EXPECT_EQ(stats.cacheHits, 2 * kPhotos);
    }
  }
}

TEST_F(Cache, KeepsWhatFits) {
  for (bool replay : {false, true}) {
    Dataset dataset = files().map(kDecode).cache(1, replay).shuffle();
    EXPECT_EQ(run(dataset, {.cacheMemory = 8000}).size(), kPhotos);
    LoaderStats stats = statsAfter(4, dataset, {.cacheMemory = 8000});
    EXPECT_GT(stats.decodes, kPhotos);
    EXPECT_LT(stats.decodes, 4 * kPhotos);
    EXPECT_LE(stats.cacheBytes, 8000);
    EXPECT_EQ(statsAfter(2, dataset, {.cacheMemory = 0}).decodes, 2 * kPhotos);
  }
  Dataset placed = files().map(kDecode).cache(1, true, 1 << 20);
  EXPECT_EQ(statsAfter(2, placed, {.cacheMemory = 0}).decodes, kPhotos);
}

TEST_F(Cache, ThatIsCompleteDoesNotReopenItsInput) {
  std::string path = folder.write("r", gzip(std::string(kPhotos, 'x')));
  Dataset dataset = Dataset::records({path}, 1).prefetch().cache(0, true).shuffle(5);
  EXPECT_EQ(statsAfter(3, dataset).filesRead, 1);
  EXPECT_EQ(statsAfter(3, dataset, {.cacheMemory = 500}).filesRead, 3);
}

TEST_F(Cache, IsCompleteAfterAnEpochThatWasLeftEarly) {
  Loader loader =
      Dataset::range(5000).shuffle(1).map(kSpell).cache(1, true).load({.memory = 65536});
  loader.begin();
  EXPECT_EQ(readEpoch(loader), numbers(5000));
  EXPECT_EQ(readEpoch(loader), numbers(5000));
}

TEST_F(Cache, RepeatsAFailure) {
  Dataset dataset = Dataset::range(10).map(kRefuseSevens).map(kSpell).cache(2, true);
  EXPECT_THAT(run(dataset, {}, 1).back(), HasSubstr("7 ends in 7"));
}

TEST_F(Cache, OutlivesTheLoaderForABatchThatPointsIntoIt) {
  std::optional<Batch> batch = files().map(kDecode).cache(1, true).load().next();
  EXPECT_THAT((*batch)[0].values<uint8_t>(), AllOf(testing::SizeIs(100), testing::Each(0)));
}

int64_t drain(Loader &loader) {
  int64_t samples = 0;
  for (const Batch &batch : loader)
    samples += batch.samples();
  return samples;
}

TEST(Budget, BoundsWhatIsPreparedAhead) {
  // A batch takes 80,000 bytes.
  for (int64_t memory : {100000, 300000, 1000000}) {
    Loader loader =
        Dataset::range(5000).mapBatch(kInflate, 10).load({.threads = 7, .memory = memory});
    EXPECT_EQ(drain(loader), 5000);
    EXPECT_LE(loader.stats().peakBufferBytes, memory);
  }
}

TEST(Budget, DoesNotCountOrOverwriteDeliveredBatches) {
  Loader loader = Dataset::range(1000).mapBatch(kInflate, 10).load({.memory = 300000});
  std::vector<Batch> kept;
  for (const Batch &batch : loader)
    kept.push_back(batch);
  EXPECT_LE(loader.stats().peakBufferBytes, 300000);
  loader = Dataset::range(1).load();
  ASSERT_EQ(kept.size(), 100);
  for (int64_t i = 0; i < 100; ++i)
    EXPECT_THAT(kept[i][0].values<int64_t>().first(1000), testing::Each(10 * i));
}

TEST(Budget, ThatIsTooSmallIsAnError) {
  Dataset rows = Dataset::range(100).map(kInflate);
  EXPECT_THAT(errorOf([&] { rows.load({.memory = 4096}); }),
              HasSubstr("memory t.pipe:2:1: error: one element needs 7.8 KiB, which is more than "
                        "the memory budget of 4.0 KiB"));
  LoaderOptions small{.memory = 100000};
  EXPECT_THAT(run(rows.batch(20), small), ElementsAre(HasSubstr("a batch of 20 elements needs")));
  EXPECT_THAT(run(Dataset::range(50000, 50009, 1).mapBatch(kRepeat, 4), small),
              ElementsAre(HasSubstr("a batch of 4 elements needs")));
  EXPECT_THAT(run(Dataset::range(900000, 900001, 1).map(kRepeat), small),
              ElementsAre(HasSubstr("element 900000 of the range: a buffer needs")));
  EXPECT_THAT(run(rows.shuffle(20), small), ElementsAre(HasSubstr("20 elements of this shuffle")));
  EXPECT_THAT(run(rows.shuffle(2).shuffle(), small), ElementsAre(HasSubstr("use shuffle(n)")));
}

TEST(Budget, AllowsAHugeBatchSizeOnAShortStream) {
  TempFolder folder;
  auto stream = [&](size_t bytes) {
    return Dataset::records({folder.write("r", gzip(std::string(bytes, 'x')))}, 1).batch(1 << 30);
  };
  EXPECT_THAT(run(stream(2), {.memory = 4096}), ElementsAre("[x x]"));
  EXPECT_THAT(run(stream(999), {.memory = 4096}), ElementsAre(HasSubstr("a batch of")));
}

TEST(Budget, HoldsWhenShuffledRowsShareTheirBuffers) {
  // The buffer's rows take 2.4 MB, but the chunks that they came in would take several times that.
  constexpr int64_t kMemory = 4 << 20;
  Loader loader = Dataset::range(5000).map(kInflate).shuffle(300).load({.memory = kMemory});
  int64_t sum = 0;
  for (const Batch &batch : loader)
    sum += batch[0].values<int64_t>().back();
  EXPECT_EQ(sum, 5000 * 4999 / 2);
  EXPECT_LE(loader.stats().peakBufferBytes, kMemory * 5 / 4);
}

TEST(Pool, ServesASteadyPipelineWithoutNewBuffers) {
  Loader loader =
      Dataset::range(50000).mapBatch(kInflate, 50).load({.threads = 2, .memory = 8 << 20});
  drain(loader);
  drain(loader);
  // There were 2000 batches, each with several buffers.
  EXPECT_LT(loader.stats().bufferAllocations, 300);
}

TEST(Pool, GivesAReservedBufferTheBlockThatIsIdleWhenItIsBound) {
  auto pool = std::make_shared<runtime::BufferPool>(1 << 20);
  runtime::Buffer reserved = pool->reserve(1000);
  EXPECT_EQ(pool->inUse(), 1000);
  const std::byte *used = pool->allocate(1000).data();
  reserved.bind();
  EXPECT_EQ(reserved.data(), used);
  EXPECT_EQ(pool->inUse(), 1000);
  EXPECT_EQ(pool->systemAllocations(), 1);
}

TEST(Chunks, HoldThousandsOfCheapRows) {
  Loader loader = Dataset::range(1000000).mapBatch(kIncrement, 256).load({.epochs = 1});
  EXPECT_EQ(drain(loader), 1000000);
  EXPECT_LT(loader.stats().tasks, 1000);
}

} // namespace
} // namespace pipec::test
