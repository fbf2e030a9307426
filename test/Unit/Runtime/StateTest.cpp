// Saved states through the C++ interface.

#include "Harness.h"

#include "Core/SavedState.h"

#include <xxhash.h>

namespace pipec::test {
namespace {

class State : public testing::Test {
protected:
  State() {
    Loader loader = dataset.load();
    readEpoch(loader);
    second = readEpoch(loader);
    third = readEpoch(loader);
    loader.setEpoch(1);
    for (int i = 0; i < 4; ++i)
      loader.next();
    state = loader.saveState();
  }

  std::string refusal(const std::string &bytes) const {
    return errorOf([&] { dataset.load().loadState(bytes); });
  }

  const Dataset dataset = Dataset::range(30).shuffle(8).mapBatch(kDraw, 3);
  Lines second, third;
  std::string state;
};

TEST_F(State, IsContinuedByTheNextPass) {
  Loader loader = dataset.load();
  loader.loadState(state);
  EXPECT_EQ(loader.epoch(), 1);
  EXPECT_EQ(loader.saveState(), state);
  EXPECT_EQ(readEpoch(loader), Lines(second.begin() + 4, second.end()));
  EXPECT_EQ(readEpoch(loader), third);
}

TEST_F(State, SurvivesSettingItsOwnEpoch) {
  Loader loader = dataset.load();
  loader.loadState(state);
  loader.setEpoch(1);
  EXPECT_EQ(show(*loader.next()), second[4]);
  loader.setEpoch(1);
  EXPECT_EQ(readEpoch(loader), second);
  loader.loadState(state);
  loader.setEpoch(2);
  EXPECT_EQ(readEpoch(loader), third);
}

TEST_F(State, ThatIsRefusedLeavesTheLoaderWhereItWas) {
  Loader loader = dataset.load({.seed = 1});
  loader.next();
  std::string before = loader.saveState();
  EXPECT_THAT(errorOf([&] { loader.loadState(state); }), HasSubstr("seed 0"));
  EXPECT_EQ(loader.saveState(), before);
}

TEST_F(State, IsRefusedAfterAnyCutOrChangedByte) {
  for (size_t at = 0; at < state.size(); ++at) {
    std::string changed = state;
    changed[at] ^= 0x10;
    EXPECT_THAT(refusal(changed), HasSubstr("data error: the state is damaged"));
    EXPECT_THAT(refusal(state.substr(0, at)), HasSubstr("data error: the state is damaged"));
  }
}

TEST_F(State, OfANewerVersionIsRefused) {
  std::string newer = state.substr(0, state.size() - 8);
  newer[8] = 2;
  uint64_t checksum = XXH3_64bits(newer.data(), newer.size());
  newer.append(reinterpret_cast<const char *>(&checksum), 8);
  EXPECT_THAT(refusal(newer), HasSubstr("has version 2, but this pipec reads version 1"));
}

TEST_F(State, HasTheDocumentedLayout) {
  auto word = [](uint64_t value) { return std::string(reinterpret_cast<char *>(&value), 8); };
  std::string bytes = "PIPECSTA" + word(1) + word(1) + "p" + word(2) + "fp" + word(1) + "t";
  for (uint64_t value : {5, 1, 2, 0, 0, 3, 10, 4, 26, 99, 0})
    bytes += word(value);
  bytes += word(XXH3_64bits(bytes.data(), bytes.size()));
  EXPECT_EQ(runtime::encodeState({.run = {"p", "fp", "t", 5, {}, {}, 1, 2},
                                  .progress = {{.epoch = 3, .dealt = 10}, 4},
                                  .dealt = 26,
                                  .planHash = 99}),
            bytes);
}

} // namespace

} // namespace pipec::test
