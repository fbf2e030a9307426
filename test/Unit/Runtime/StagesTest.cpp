// What each operator yields, and where its failures surface.

#include "Harness.h"

#include <atomic>
#include <random>
#include <thread>

namespace pipec::test {
namespace {

Dataset range(int64_t stop) { return Dataset::range(stop); }

TEST(Range, CountsInBothDirections) {
  EXPECT_EQ(run(range(1000)), numbers(1000));
  EXPECT_THAT(run(Dataset::range(5, -2, -3)), ElementsAre("5", "2", "-1"));
  EXPECT_THAT(run(Dataset::range(3, 3, 1).shuffle().batch(2)), ElementsAre());
  EXPECT_THAT(run(Dataset::range(INT64_MIN, INT64_MAX, INT64_MAX)),
              ElementsAre("-9223372036854775808", "-1", "9223372036854775806"));
}

TEST(Map, ComputesSomeFieldsAndPassesOthersOn) {
  EXPECT_THAT(run(range(2).map(kPair, {0, 0})), ElementsAre("[0 0] | 0 | 0", "[1 1] | 1 | 1"));
  EXPECT_THAT(run(range(2).map(kIncrement, {0}).map({}, {1, 0})), ElementsAre("0 | 1", "1 | 2"));
  EXPECT_THAT(run(Dataset::range(9, 21, 11).map(kRepeat)), ElementsAre("[9]", "[20 20 20]"));
  EXPECT_EQ(run(range(3000).map(kSpell)), numbers(3000));
}

TEST(Batch, StacksEveryKindOfField) {
  EXPECT_THAT(run(range(5).batch(2)), ElementsAre("[0 1]", "[2 3]", "[4]"));
  EXPECT_THAT(run(range(5).batch(2, true)), ElementsAre("[0 1]", "[2 3]"));
  EXPECT_THAT(run(range(3).mapBatch(kPair, 2)), ElementsAre("[[0 0] [1 1]]", "[[2 2]]"));
  EXPECT_THAT(run(range(3).mapBatch(kSpell, 2).batch(1)), ElementsAre("[[0 1]]", "[[2]]"));
  EXPECT_THAT(run(Dataset::range(8, 12, 1).mapBatch(kRepeat, 2)),
              ElementsAre("[[8] [9]]", "[[10 10] [11 11]]"));
  EXPECT_THAT(run(range(2).batch(INT64_MAX)), ElementsAre("[0 1]"));
}

TEST(Batch, NamesTheFirstUnequalShapes) {
  EXPECT_THAT(run(range(40).mapBatch(kRepeat, 8)),
              ElementsAre("[[0] [1] [2] [3] [4] [5] [6] [7]]",
                          "t.pipe:2:1: error: cannot batch unequal shapes: element 8 of the range "
                          "has [1], but element 10 of the range has [2]; resize or crop them, or "
                          "use padded_batch"));
  EXPECT_THAT(run(range(3).batch(2).batch(2)),
              ElementsAre(HasSubstr("row 0 of the batch has [2], but row 1 of the batch has [1]")));
}

TEST(Zip, EndsWithTheShortestInput) {
  EXPECT_THAT(run(Dataset::zip(range(100).batch(2), range(2).map(kSpell))),
              ElementsAre("[0 1] | 0", "[2 3] | 1"));
  EXPECT_EQ(Dataset::zip(range(100).batch(2), range(70)).load().length(), 50);
}

/// Keeps its thread busy until another call has begun. The limit only turns a hang into a failure.
int64_t spinUntilJoined(PipecCall *call, int64_t begin, int64_t end) {
  static std::atomic<int64_t> arrived = 0;
  int64_t pairComplete = arrived++ / 2 * 2 + 2;
  auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (arrived < pairComplete && std::chrono::steady_clock::now() < limit)
    std::this_thread::yield();
  static_cast<int64_t *>(call->outputs[0])[begin] = arrived >= pairComplete;
  return end;
}

TEST(Zip, ComputesItsInputsAtTheSameTime) {
  Dataset branch = range(1).map({spinUntilJoined, {0}, {"i64"}, false, "heavy"});
  Loader loader = Dataset::zip(branch, branch).load({.threads = 2, .epochs = 1});
  EXPECT_THAT(readEpoch(loader), ElementsAre("1 | 1"));
}

TEST(Failures, AreRaisedWhereDeliveryReachesThem) {
  const char *message = "k.pipe:1:1: error: element 7 of the range: 7 ends in 7";
  Lines expected = numbers(7);
  expected.emplace_back(message);
  EXPECT_EQ(run(range(100).map(kRefuseSevens).map(kSpell)), expected);
  EXPECT_THAT(run(range(100).mapBatch(kRefuseSevens, 3)),
              ElementsAre("[0 1 2]", "[3 4 5]", message));
  EXPECT_THAT(run(range(100).mapBatch(kRefuseSevens, 50)), ElementsAre(message));
  EXPECT_THAT(run(range(8).map(kRefuseSevens).batch(5, true)), ElementsAre("[0 1 2 3 4]"));
}

TEST(Failures, MoveWithTheirRows) {
  for (std::optional<int64_t> buffer : {std::optional<int64_t>(), std::optional<int64_t>(5)}) {
    Lines order = run(range(10).shuffle(buffer));
    order.erase(std::find(order.begin(), order.end(), "7"), order.end());
    order.emplace_back("k.pipe:1:1: error: element 7 of the range: 7 ends in 7");
    EXPECT_EQ(run(range(10).map(kRefuseSevens).map(kSpell).shuffle(buffer)), order);
  }
}

TEST(Shuffle, GivesEachRowOnceInAnOrderOfSeedEpochAndSite) {
  for (std::optional<int64_t> buffer : {std::optional<int64_t>(), std::optional<int64_t>(30)}) {
    Dataset dataset = range(200).map(kSpell).shuffle(buffer);
    Lines order = run(dataset);
    EXPECT_EQ(sorted(order), sorted(numbers(200)));
    EXPECT_NE(order, run(dataset, {}, 1));
    EXPECT_NE(order, run(dataset, {.seed = 1}));
    EXPECT_NE(order, run(range(200).shuffle(buffer, 1)));
  }
}

TEST(Shuffle, TakesNoRowFromBeyondItsBuffer) {
  EXPECT_EQ(run(range(50).shuffle(1)), numbers(50));
  Lines order = run(range(500).shuffle(10));
  for (int i = 0; i < 500; ++i)
    EXPECT_LT(std::stoi(order[i]), i + 10);
}

TEST(Shuffle, OrdersAStreamAsItWouldAnAddressableInput) {
  for (int64_t length : {9, 4500})
    EXPECT_EQ(run(range(length).shuffle(1, 1).shuffle().batch(100)),
              run(range(length).shuffle().batch(100)));
}

TEST(Shuffle, OfABillionRowsTakesLittleMemory) {
  Loader loader = range(1000000000).map(kIncrement).shuffle().load({.memory = 1 << 20});
  EXPECT_GT(std::stoll(show(*loader.next())), 1000);
  EXPECT_LE(loader.stats().peakBufferBytes, 1 << 20);
}

TEST(Draws, FollowTheRowAndNotItsPlace) {
  Lines inOrder = run(range(100).map(kDraw, {0}));
  EXPECT_EQ(sorted(run(range(100).shuffle().map(kDraw, {0}))), sorted(inOrder));
  EXPECT_EQ(sorted(run(range(100).shuffle(9).map(kDraw, {0}))), sorted(inOrder));
  EXPECT_EQ(run(range(100).mapBatch(kDraw, 7)), run(range(100).map(kDraw).batch(7)));
  EXPECT_NE(run(range(100).map(kDraw, {0}), {}, 1), inOrder);
}

/// Each pipeline keeps an i64 in its first field.
Dataset randomPipeline(std::mt19937 &random, int depth) {
  auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  if (depth == 0)
    return range(below(300));
  Dataset input = randomPipeline(random, depth - 1);
  switch (below(9)) {
  case 0:
    return input.map(kDraw, {0});
  case 1:
    return input.map(kInflate, {0}).map({}, {1});
  case 2:
    return input.shuffle({}, depth);
  case 3:
    return input.shuffle(1 + below(40), depth);
  case 4:
    return Dataset::zip(input, randomPipeline(random, depth / 2));
  case 5:
    return input.prefetch(below(3));
  case 6:
    return input.map(kSpell, {0}).map({}, {1, 0});
  case 7:
    return Dataset::zip(range(200).map(kSpell).cache(1, true, below(30000)), input).map({}, {1, 0});
  default:
    return Dataset::zip(input, range(400).shuffle(5).map(kPair).cache(1, false).batch(2));
  }
}

TEST(Schedules, NeverChangeTheOutput) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Dataset dataset = randomPipeline(random, 5);
    Lines lines = run(seed % 2 ? dataset : dataset.batch(1 + seed), {.memory = 64 << 20});
    EXPECT_THAT(lines, testing::Each(testing::Not(HasSubstr("error"))));
  }
}

} // namespace
} // namespace pipec::test
