// Externs defined in C++. A test of overlap lets callbacks wait for each other.

#include "ExternHarness.h"

#include <atomic>
#include <set>
#include <thread>

namespace pipec::test {
namespace {

TEST(Externs, PureCallsOverlapFromTheFirstThree) {
  Gate gate;
  EXPECT_EQ(Pipeline{"pure_fn"}.read(
                3, counting().function("f", [&](int64_t x) { return gate.meet(3), x; })),
            numbers(3));
}

TEST(Externs, OtherCallsComeInOrderAndOneAtATime) {
  for (const std::string &tail : {std::string(), std::string(kShuffle)}) {
    int64_t expected = 0;
    Externs externs =
        Externs().source("rows", [](int64_t n) { return Table{n}; }).function("f", [&](int64_t x) {
          return x == expected++ ? x : -1;
        });
    EXPECT_EQ(sorted(Pipeline{"fn", "i64", tail}.read(5000, externs)), sorted(numbers(5000)));
  }
}

TEST(Externs, AFastCallbackRunsInFewJobs) {
  for (const Pipeline &pipeline : {Pipeline{"pure_fn"}, Pipeline{"fn"}}) {
    Loader loader = pipeline.load(200'000, counting().function("f", [](int64_t x) { return x; }));
    int64_t sum = 0;
    for (const Batch &batch : loader)
      sum += batch[0].values<int64_t>()[0];
    EXPECT_EQ(sum, int64_t{200'000} * 199'999 / 2);
    EXPECT_EQ(loader.stats().externCalls, 400'001);
    EXPECT_LT(loader.stats().tasks, 20'000);
  }
}

TEST(Externs, AJobWhoseRowsTurnSlowIsSharedOut) {
  std::vector<std::atomic<int>> calls(20'000);
  auto f = [&](int64_t x) {
    if (++calls[x]; x % 10'000 >= 9'900)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return x;
  };
  EXPECT_EQ(Pipeline{"pure_fn"}.read(20'000, counting().function("f", f)), numbers(20'000));
  EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), 20'000);
}

TEST(Externs, AnElementDoesNotWaitForTheNextCall) {
  Gate delivered;
  // The source is known to be fast by the time that it stalls.
  auto element = [&](int64_t i) { return delivered.await(i == 5003 ? 5003 : 0), i; };
  Loader loader =
      Pipeline{"pure_fn"}.load(6000, stream(element).function("f", [](int64_t x) { return x; }));
  int count = 0;
  for (; loader.next(); ++count)
    delivered.arrive();
  EXPECT_EQ(count, 6000);
}

/// Notes which threads open, call and close instances.
struct Witness {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  int opened = 0, closed = 0;

  void note(int *counter = nullptr) {
    std::lock_guard lock(mutex);
    threads.insert(std::this_thread::get_id());
    if (counter)
      ++*counter;
  }
  Externs externs(bool isTable) {
    auto open = [this] {
      note(&opened);
      std::shared_ptr<void> closer(nullptr, [this](void *) { note(&closed); });
      return [this, closer](int64_t i) { return note(), i; };
    };
    Externs all = Externs().function("f", [this](int64_t x) { return note(), x; });
    if (isTable)
      return all.source("rows", [open](int64_t n) { return Table{n, open()}; });
    return all.source("rows", [open](int64_t n) {
      return [get = open(), n, i = int64_t{0}]() mutable {
        return i < n ? std::optional(get(i++)) : std::nullopt;
      };
    });
  }
};

TEST(Externs, EachPassOpensAndClosesOnceAwayFromTheConsumer) {
  for (int variant = 0; variant < 4; ++variant) {
    Witness witness;
    bool isChunked = variant / 2;
    {
      Loader loader = Pipeline{"fn", "i64", "", isChunked}.load(4, witness.externs(variant % 2), 3);
      for (int epoch = 0; epoch < 3; ++epoch)
        EXPECT_EQ(readEpoch(loader), numbers(4));
    }
    EXPECT_EQ(witness.opened, 3);
    EXPECT_EQ(witness.closed, 3);
    EXPECT_EQ(witness.threads.contains(std::this_thread::get_id()), !isChunked);
  }
}

TEST(Externs, AnInstanceThatIsLeftEarlyIsClosed) {
  for (bool isTable : {false, true}) {
    Witness witness;
    {
      Loader loader = Pipeline{"pure_fn"}.load(INT64_MAX, witness.externs(isTable), 2);
      loader.next();
      loader.setEpoch(1);
      EXPECT_EQ(show(*loader.next()), "0");
    }
    EXPECT_EQ(witness.opened, 2);
    EXPECT_EQ(witness.closed, 2);
    EXPECT_FALSE(witness.threads.contains(std::this_thread::get_id()));
  }
}

TEST(Externs, ATableIsAddressedAndShufflesAsAStreamDoes) {
  Pipeline shuffled{.tail = kShuffle};
  Externs table = Externs().source("rows", [](int64_t n) { return Table{n}; });
  EXPECT_EQ(shuffled.read(50, table), shuffled.read(50, counting()));
  Loader loader = shuffled.load(1'000'000'000'000, table);
  EXPECT_EQ(loader.length(), 1'000'000'000'000);
  EXPECT_TRUE(loader.next());
}

TEST(Externs, GetsOverlapIfTheDefinitionAllows) {
  Gate gate;
  auto open = [&](int64_t n) { return Table{n, [&](int64_t i) { return gate.meet(3), i; }}; };
  EXPECT_EQ(Pipeline{}.read(3, Externs().source("rows", open, PIPEC_CONCURRENT_GET)), numbers(3));
}

TEST(Externs, ATableMayNotChangeItsLength) {
  Loader loader = Pipeline{}.load(2, Externs().source("rows", [more = 0](int64_t n) mutable {
    return std::vector<int64_t>(n + more++);
  }));
  EXPECT_THAT(readEpoch(loader), ElementsAre("0", "0"));
  EXPECT_THAT(readEpoch(loader), ElementsAre(HasSubstr("t.pipe:1:1: error: 'rows' had 2 elements "
                                                       "when it was first opened, and now has 3")));
}

TEST(Externs, ResultsOfEveryKindAreCopied) {
  auto first = [](const std::string &type, const auto &value) {
    return Pipeline{.type = type}.read(1, stream([value](int64_t) { return value; })).at(0);
  };
  EXPECT_EQ(first("string", std::string("cat")), "cat");
  EXPECT_EQ(first("string[?]", Lines{"a", "bc"}), "[a bc]");
  EXPECT_EQ(first("i64[?]", std::vector<int64_t>()), "[]");
  EXPECT_EQ(first("u8[?, 2]", Array<uint8_t>{{2, 2}, {1, 2, 3, 4}}), "[[1 2] [3 4]]");
  EXPECT_THAT(first("u8[?, 2]", Array<uint8_t>{{2, 2}, {1}}), HasSubstr("does not fit its 1 val"));
  EXPECT_THAT(first("u8[3]", std::vector<uint8_t>(2)),
              HasSubstr("t.pipe:1:1: error: 'rows' gave u8[2], but is declared to give u8[3]"));
  EXPECT_THAT(first("i64", 1.5), HasSubstr("'rows' gave f64, but is declared to give i64"));
  EXPECT_THAT(first("i32", std::pair(1, 2)), HasSubstr("gave more than the 1 result asked of it"));
  EXPECT_THAT(first("i32", std::tuple()), HasSubstr("gave 0 results, but is declared to give 1"));
}

TEST(Externs, LargeAndSmallTensorsKeepTheirValues) {
  auto element = [](int64_t i) { return std::vector<int64_t>(i % 7 == 0 ? 5000 : i % 7, i); };
  int64_t i = 0;
  for (const Batch &batch : Pipeline{.type = "i64[?]"}.load(2000, stream(element)))
    ASSERT_TRUE(std::ranges::equal(batch[0].values<int64_t>(), element(i++)));
  EXPECT_EQ(i, 2000);
}

TEST(Externs, AnExceptionTakesItsRowsPlaceAndStaysReachable) {
  auto refuse = [](int64_t x) { return x == 2 ? throw std::domain_error("no twos") : x; };
  Externs table = Externs().source("rows", [&](int64_t n) { return Table{n, refuse}; });
  auto expect = [](Loader loader, const std::string &text) {
    EXPECT_EQ(show(*loader.next()), "0");
    EXPECT_EQ(show(*loader.next()), "1");
    try {
      loader.next();
      ADD_FAILURE();
    } catch (const Error &error) {
      EXPECT_EQ(error.what(), text);
      ASSERT_TRUE(error.cause());
      EXPECT_THROW(std::rethrow_exception(error.cause()), std::domain_error);
    }
  };
  expect(Pipeline{"pure_fn"}.load(5, counting().function("f", refuse)),
         "t.pipe:2:9: error: element 2 of 'rows': 'f' failed: no twos");
  expect(Pipeline{}.load(5, stream(refuse)), "t.pipe:1:1: error: 'rows' failed: no twos");
  expect(Pipeline{}.load(5, table),
         "t.pipe:1:1: error: element 2 of 'rows': 'rows' failed: no twos");
}

TEST(Externs, DefinitionsMustFitTheDeclarations) {
  auto error = [](const Externs &externs) {
    return errorOf([&] { Pipeline{"pure_fn"}.load(1, externs); });
  };
  EXPECT_THAT(error({}), HasSubstr("'rows' has no definition; give one with --plugin"));
  EXPECT_EQ(error(counting().function("g", [] { return 1; })),
            "usage t.pipe:2:9: error: the extern 'f' has no definition; there are definitions of "
            "'g' and 'rows'");
  EXPECT_THAT(error(counting().function("f", [](std::span<const float>, bool) { return 1; })),
              HasSubstr("is declared to take (i64), but its definition takes (f32[*], bool)"));
  EXPECT_THAT(error(counting().source("f", [](int64_t n) { return Table{n}; })),
              HasSubstr("'f' is declared as a function, but defined as a source"));
  EXPECT_EQ(error(counting().function("f", [](Tensor any) { return any; })), "no error");
  EXPECT_THAT(errorOf([] { counting().function("rows", [] { return 1; }); }),
              HasSubstr("the extern 'rows' is defined twice"));
  EXPECT_THAT(errorOf([] { Externs().add({"f"}); }), HasSubstr("must set either 'function', or"));
}

TEST(Externs, ACallbackThatWaitsLearnsOfCancellation) {
  static Gate entered;
  PipecExtern f{.name = "f", .function = [](void *, PipecExternCall *call) {
                  entered.arrive();
                  while (!call->isCancelled(call))
                    std::this_thread::yield();
                  return PIPEC_FAILED;
                }};
  Loader loader = Pipeline{"pure_fn"}.load(1, counting().add(f));
  std::jthread canceller([&] { entered.await(1), loader.cancel(); });
  EXPECT_THAT(errorOf([&] { loader.next(); }), HasSubstr("cancelled"));
}

} // namespace
} // namespace pipec::test
