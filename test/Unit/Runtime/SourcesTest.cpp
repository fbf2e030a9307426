// What the sources make of ordinary and of damaged files.

#include "Harness.h"

#include <filesystem>

namespace pipec::test {
namespace {

namespace fs = std::filesystem;

class Sources : public testing::Test {
protected:
  /// The warnings of the last loader.
  LoaderOptions noteWarnings() {
    warnings.clear();
    return {.onWarning = [this](const std::string &text) { warnings.push_back(text); }};
  }

  /// The same bytes must give the same records, plain or compressed.
  Lines readRecords(const std::string &bytes, int64_t size, int64_t header, int64_t stride,
                    bool dropRemainder = false) {
    Lines plain =
        run(Dataset::records({folder.write("r", bytes)}, size, header, stride, dropRemainder));
    Lines packed = run(
        Dataset::records({folder.write("r", gzip(bytes))}, size, header, stride, dropRemainder));
    const std::string aside = " of the inflated data";
    if (size_t at = packed.empty() ? std::string::npos : packed.back().find(aside);
        at != std::string::npos)
      packed.back().erase(at, aside.size());
    EXPECT_EQ(plain, packed);
    return plain;
  }

  std::string openingError(const Dataset &dataset) {
    return errorOf([&] { dataset.load(); });
  }

  TempFolder folder;
  Lines warnings;
};

/// Six bytes for each record, which compress poorly.
std::string manyRecords(int count) {
  std::string bytes;
  for (int64_t i = 0; i < count; ++i)
    bytes += std::to_string(100000 + i * i * 7919 % 900000);
  return bytes;
}

TEST_F(Sources, ImageFolderSkipsJunkAndFollowsLinks) {
  for (const char *name : {"b/A.JPG", "b/z.png", "b/deep/er/é.jpeg", "a/1.jpg", "a/._1.jpg",
                           "a/.DS_Store", "a/Thumbs.db", "a/notes.txt", "a/.hidden/2.jpg",
                           ".ipynb_checkpoints/3.jpg", "__MACOSX/a/4.jpg", "README"})
    folder.write(std::string("root/") + name, name);
  std::string root = folder.path + "/root";
  fs::create_symlink(folder.write("outside/5.jpg", "five"), root + "/a/link.jpg");
  fs::create_directory_symlink(folder.path + "/outside", root + "/c");
  fs::create_directory_symlink(root + "/b", root + "/b/deep/cycle");
  fs::create_directory_symlink(root, root + "/a/up");

  Dataset dataset = Dataset::imageFolder(root, {"data", "label"});
  EXPECT_THAT(run(dataset, noteWarnings()),
              ElementsAre("a/1.jpg | 0", "five | 0", "b/A.JPG | 1", "b/z.png | 1",
                          "b/deep/er/é.jpeg | 1", "five | 2"));
  EXPECT_THAT(warnings, ElementsAre());
  EXPECT_THAT(dataset.load().classes(), ElementsAre("a", "b", "c"));
}

TEST_F(Sources, ImageFolderSortsNumbersAsTextUnlessGivenClasses) {
  for (const char *name : {"0", "1", "2", "10"})
    folder.write(std::string(name) + "/x.png", name);
  Loader loader = Dataset::imageFolder(folder.path, {"label"}).load(noteWarnings());
  EXPECT_THAT(loader.classes(), ElementsAre("0", "1", "10", "2"));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("t.pipe:1:1: warning: "),
                                          HasSubstr("'10' has the label 2 and '2' the label 3"))));

  loader = Dataset::imageFolder(folder.path, {"data", "label"}, Lines{"2", "7", "10"})
               .load(noteWarnings());
  EXPECT_THAT(readEpoch(loader), ElementsAre("2 | 0", "10 | 2"));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("no images"), HasSubstr("'7'"))));
  EXPECT_THAT(openingError(Dataset::imageFolder(folder.path, {}, Lines{"2", "2"})),
              AllOf(HasSubstr("usage "), HasSubstr("names '2' twice")));
}

TEST_F(Sources, ImageFolderNamesAFolderThatHasNoSamples) {
  EXPECT_EQ(openingError(Dataset::imageFolder(folder.path + "/gone", {})),
            "data t.pipe:1:1: error: cannot open the folder '" + folder.path +
                "/gone': No such file or directory");
  Dataset dataset = Dataset::imageFolder(folder.path, {});
  EXPECT_THAT(openingError(dataset), HasSubstr(folder.path + "' has no images"));
  folder.write("loose.jpg", "");
  EXPECT_THAT(openingError(dataset), HasSubstr("none in a subfolder"));
}

TEST_F(Sources, ImageFolderReadsOnlyWhatIsUsed) {
  folder.write("a/1.png", "1234");
  fs::create_symlink("nowhere", folder.path + "/a/2.png");
  Dataset dataset = Dataset::imageFolder(folder.path, {"data", "label"}).prefetch().shuffle(1);
  Loader loader = dataset.map({}, {1}).load();
  EXPECT_THAT(readEpoch(loader), ElementsAre("0", "0"));
  EXPECT_EQ(loader.stats().filesRead, 0);
  EXPECT_THAT(run(dataset),
              ElementsAre("1234 | 0", "t.pipe:1:1: error: cannot open '" + folder.path +
                                          "/a/2.png': No such file or directory"));
  EXPECT_THAT(run(Dataset::imageFolder(folder.path, {}).map(kDraw)), testing::SizeIs(2));
}

TEST_F(Sources, AnEmptyImageIsASampleThatFailsByName) {
  folder.write("a/1.png", png(1, 2, 9));
  std::string empty = folder.write("a/2.jpg", "");
  Dataset images = Dataset::imageFolder(folder.path, {"data"}).map(kDecode);
  EXPECT_THAT(run(images), ElementsAre("[[[9] [9]]]", HasSubstr("k.pipe:2:1: error: '" + empty)));
  EXPECT_THAT(run(images, {.maxPixels = 1}), ElementsAre(HasSubstr("1.png")));
}

TEST_F(Sources, RecordsFollowHeaderAndStride) {
  EXPECT_THAT(readRecords("#aabbcc", 2, 1, 2), ElementsAre("aa", "bb", "cc"));
  EXPECT_THAT(readRecords("aa,bb,cc", 2, 0, 3), ElementsAre("aa", "bb", "cc"));
  EXPECT_THAT(readRecords("aa,bb,", 2, 0, 3), ElementsAre("aa", "bb"));
  EXPECT_THAT(readRecords("abcde", 3, 0, 1), ElementsAre("abc", "bcd", "cde"));
  EXPECT_THAT(readRecords("##", 3, 2, 3), ElementsAre());
  EXPECT_THAT(readRecords("", 3, 0, 3), ElementsAre());
}

TEST_F(Sources, APartialRecordIsAnErrorUnlessDropped) {
  EXPECT_THAT(
      readRecords("#aabbc", 2, 1, 2),
      ElementsAre("aa", "bb",
                  HasSubstr("record 2 of '" + folder.path + "/r' is partial: at offset 5")));
  EXPECT_THAT(readRecords("abcdef", 3, 0, 2), ElementsAre("abc", "cde", HasSubstr("offset 4")));
  EXPECT_THAT(readRecords("#aabbc", 2, 1, 2, true), ElementsAre("aa", "bb"));
  EXPECT_THAT(readRecords("#", 2, 4, 2, true), ElementsAre(HasSubstr("inside its header")));
}

TEST_F(Sources, CompressionDoesNotChangeOrderOrDraws) {
  auto shuffled = [&](const std::string &bytes) {
    Lines paths = {folder.write("a", bytes), folder.write("b", manyRecords(7))};
    return run(Dataset::records(paths, 6).shuffle().map(kDraw, {0}).batch(64));
  };
  EXPECT_EQ(shuffled(manyRecords(500)), shuffled(gzip(manyRecords(500))));
}

TEST_F(Sources, GzipMayHaveManyMembersAndPadding) {
  std::string path = folder.write("r", gzip("aab") + gzip("") + gzip("bcc") + std::string(9, '\0'));
  EXPECT_THAT(run(Dataset::records({path}, 2)), ElementsAre("aa", "bb", "cc"));
  folder.write("r", gzip("aa") + "junk");
  EXPECT_THAT(run(Dataset::records({path}, 2)), ElementsAre("aa", HasSubstr("not gzip at offset")));

  std::string bytes = manyRecords(300000);
  Loader loader = Dataset::records({folder.write("r", gzip(bytes))}, 600).load();
  std::string joined;
  for (const std::string &record : readEpoch(loader))
    joined += record;
  EXPECT_TRUE(joined == bytes);
}

TEST_F(Sources, GzipCutAnywhereIsAnError) {
  std::string whole = gzip(manyRecords(20));
  for (size_t size = 4; size < whole.size(); ++size) {
    Loader loader = Dataset::records({folder.write("r", whole.substr(0, size))}, 6).load();
    EXPECT_THAT(readEpoch(loader).back(),
                HasSubstr("/r' is cut short at offset " + std::to_string(size)));
  }
}

TEST_F(Sources, NoOperatorSwallowsABrokenStream) {
  std::string bytes = gzip(manyRecords(100));
  bytes[bytes.size() - 6] ^= 1;
  Dataset broken = Dataset::records({folder.write("r", bytes)}, 6);
  for (const Dataset &dataset :
       {broken, broken.batch(30, true), broken.batch(50), broken.shuffle(), broken.shuffle(10),
        broken.prefetch().cache(0, true),
        Dataset::zip(Dataset::records({folder.write("s", gzip(manyRecords(100)))}, 6), broken),
        Dataset::zip(Dataset::range(100), broken)})
    EXPECT_THAT(run(dataset, {}, 1).back(), HasSubstr("/r' fails its checksum"));
}

TEST_F(Sources, PathsMayBeGlobsRangesOrLists) {
  for (const char *name : {"08", "09", "10", "B_", "a_", "[x"})
    folder.write(name, name);
  auto read = [&](Lines paths) {
    for (std::string &path : paths)
      path.insert(0, folder.path + "/");
    return run(Dataset::records(paths, 2));
  };
  EXPECT_THAT(read({"{08..10}"}), ElementsAre("08", "09", "10"));
  EXPECT_THAT(read({"*_", "[x", "{0..1}[09]"}), ElementsAre("B_", "a_", "[x", "09", "10"));
  EXPECT_THAT(errorOf([&] { read({"{09..11}"}); }), HasSubstr("/11': No such file"));
  EXPECT_THAT(errorOf([&] { read({"*.gz"}); }), HasSubstr("no file matches"));
  EXPECT_THAT(errorOf([&] { read({""}); }), HasSubstr("it is a folder"));
}

TEST_F(Sources, AFileThatHasChangedIsNotMisread) {
  Loader loader = Dataset::records({folder.write("r", "aabbcc")}, 2).load();
  folder.write("r", "aab");
  EXPECT_THAT(readEpoch(loader), ElementsAre(HasSubstr("has changed since the pipeline")));
}

} // namespace
} // namespace pipec::test
