// Files of delimited records, as a trainer sees them.

#include "Harness.h"

namespace pipec::test {
namespace {

using testing::HasSubstr;

class Readers : public testing::Test {
protected:
  void SetUp() override { setenv("PIPEC_INDEX_CACHE_MB", "0", /*overwrite=*/1); }

  static std::string text(int64_t lines) {
    std::string bytes;
    for (const std::string &line : numbers(lines))
      bytes += line + "\n";
    return bytes;
  }

  TempFolder folder;
};

TEST_F(Readers, GiveTheSameLinesInAnyChunksAndBlocks) {
  Dataset lines = Dataset::textLines({folder.write("a", text(3000))});
  EXPECT_EQ(run(lines, {.memory = 200'000}), numbers(3000));
  EXPECT_EQ(run(lines.shuffle()), run(Dataset::range(3000).shuffle()));
}

TEST_F(Readers, IndexForTheLengthOnlyWhenAsked) {
  Loader loader = Dataset::textLines({folder.write("a", text(25))}).shuffle(4).batch(10).load();
  EXPECT_EQ(loader.knownLength(), std::nullopt);
  EXPECT_EQ(loader.length(), 3);
  EXPECT_EQ(readEpoch(loader).size(), 3U);
  EXPECT_EQ(Dataset::textLines({folder.write("b", gzip(text(25)))}).load().length(), std::nullopt);
}

TEST_F(Readers, NoticeAFileThatChangesUnderItsIndex) {
  Loader loader(Dataset::textLines({folder.write("a", text(9))}).shuffle().build(Level::Plain));
  EXPECT_EQ(sorted(readEpoch(loader)), numbers(9));
  folder.write("a", "x" + text(9));
  EXPECT_THAT(readEpoch(loader).at(0), HasSubstr("has changed since the pipeline was opened"));
}

} // namespace
} // namespace pipec::test
