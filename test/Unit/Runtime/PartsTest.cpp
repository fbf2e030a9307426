// Several loaders that divide one pipeline's outputs among them.

#include "Harness.h"

namespace pipec::test {
namespace {

/// One epoch, an output from each loader in turn.
Lines interleave(std::vector<Loader> &parts, size_t first = 0) {
  Lines lines;
  while (std::optional<Batch> batch = parts[(first + lines.size()) % parts.size()].next())
    lines.push_back(show(*batch));
  return lines;
}

std::vector<Loader> divide(const Artifact &artifact, int count) {
  std::vector<Loader> parts;
  parts.reserve(count);
  for (int part = 0; part < count; ++part)
    parts.emplace_back(artifact, LoaderOptions{.part = part, .parts = count});
  return parts;
}

Dataset shuffled() { return Dataset::range(103).shuffle().mapBatch(kDraw, 5); }

TEST(Parts, TogetherGiveTheWhole) {
  for (Level level : {Level::Plain, Level::Tuned}) {
    for (int count : {2, 3, 30}) {
      std::vector<Loader> parts = divide(shuffled().build(level), count);
      EXPECT_EQ(parts.back().length(), 21);
      EXPECT_EQ(interleave(parts), run(shuffled()));
    }
  }
}

TEST(Parts, ComputeNothingForEachOther) {
  TempFolder folder;
  for (int image = 0; image < 12; ++image)
    folder.write("a/" + std::to_string(image) + ".png", png(2, 2, image));
  Loader loader = Dataset::imageFolder(folder.path, {"data"})
                      .mapBatch(kDecode, 2)
                      .load({.epochs = 1, .part = 1, .parts = 3});
  EXPECT_EQ(readEpoch(loader).size(), 2);
  EXPECT_EQ(loader.stats().decodes, 4);
  EXPECT_EQ(loader.stats().filesRead, 4);
}

TEST(Parts, ExchangeStatesWithTheWhole) {
  Artifact artifact = shuffled().build();
  Lines expected = run(shuffled());
  std::vector<Loader> savers = divide(artifact, 2);
  for (size_t done = 1; done <= expected.size(); ++done) {
    Loader &saver = savers[(done - 1) % 2];
    saver.next();
    Lines rest(expected.begin() + static_cast<int64_t>(done), expected.end());
    Loader whole(artifact);
    whole.loadState(saver.saveState());
    std::vector<Loader> parts = divide(artifact, 3);
    for (Loader &part : parts)
      part.loadState(whole.saveState());
    EXPECT_EQ(readEpoch(whole), rest);
    EXPECT_EQ(interleave(parts, done), rest);
  }
}

TEST(Parts, AreRefusedWithTheStageInTheWay) {
  Dataset buffered = Dataset::range(9).shuffle(4).batch(2);
  EXPECT_THAT(errorOf([&] { buffered.load({.parts = 2}); }),
              AllOf(HasSubstr("usage t.pipe:2:"), HasSubstr("into 2 parts: shuffle(n) must see")));
  EXPECT_THAT(errorOf([&] { buffered.load({.part = 2, .parts = 2}); }),
              HasSubstr("the part must be from 0 to 1, but is 2"));
}

} // namespace
} // namespace pipec::test
