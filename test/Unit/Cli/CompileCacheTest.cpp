// Tests when the compile cache builds, and what it leaves on disk.

#include "pipec/Cli/CompileCache.h"

#include <gtest/gtest.h>

#include <fstream>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

class CompileCacheTest : public testing::Test {
protected:
  /// Asks a new cache, as a new process would.
  fs::path obtain(const std::string &key) {
    CompileCache cache(root);
    fs::path path = *cache.obtain(key, [&](const fs::path &target) {
      ++builds;
      return (std::ofstream(target) << "artifact " << key << '\n').good();
    });
    std::string line;
    std::getline(std::ifstream(path), line);
    EXPECT_EQ(line, "artifact " + key);
    return path;
  }

  static auto countFiles(const fs::path &folder) {
    return std::distance(fs::directory_iterator(folder), {});
  }

  StagingFolder scratch{fs::temp_directory_path()};
  fs::path root = scratch.path() / "caches" / "pipec";
  int builds = 0;
};

TEST_F(CompileCacheTest, BuildsOnceForEachKey) {
  fs::path entry = obtain("a");
  EXPECT_EQ(obtain("a"), entry);
  EXPECT_NE(obtain("b"), entry);
  EXPECT_EQ(builds, 2);
  EXPECT_EQ(countFiles(entry.parent_path()), 2);
}

TEST_F(CompileCacheTest, IsPrivate) {
  EXPECT_EQ(fs::status(obtain("a").parent_path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(root).permissions(), fs::perms::owner_all);
}

TEST_F(CompileCacheTest, RebuildsADamagedEntry) {
  fs::path entry = obtain("a");
  std::fstream(entry) << 'A';
  obtain("a");
  fs::resize_file(entry, fs::file_size(entry) - 1);
  obtain("a");
  fs::resize_file(entry, 0);
  obtain("a");
  fs::rename(obtain("b"), entry);
  obtain("a");
  EXPECT_EQ(builds, 6);
}

TEST_F(CompileCacheTest, KeepsNothingOfAFailedBuild) {
  fs::path folder = obtain("a").parent_path();
  EXPECT_FALSE(CompileCache(root).obtain("b", [](const fs::path &target) {
    std::ofstream(target) << "half";
    return false;
  }));
  EXPECT_EQ(countFiles(folder), 1);
}

TEST_F(CompileCacheTest, UsesATemporaryFileWhereItCannotWrite) {
  std::ofstream(root.parent_path()) << "a file in the way";
  EXPECT_FALSE(fs::exists(obtain("a")));
  EXPECT_EQ(builds, 1);
}

TEST_F(CompileCacheTest, DistrustsAFolderThatOthersMayWrite) {
  fs::path entry = obtain("a");
  fs::permissions(entry.parent_path(), fs::perms::all);
  EXPECT_NE(obtain("a"), entry);
  EXPECT_EQ(builds, 2);
}

TEST_F(CompileCacheTest, RemovesWhatHasLongGoneUnused) {
  fs::path unused = obtain("a");
  fs::path used = obtain("b");
  for (const fs::path &entry : {unused, used})
    fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::days(31));
  obtain("b");
  obtain("c");
  EXPECT_FALSE(fs::exists(unused));
  EXPECT_TRUE(fs::exists(used));
}

} // namespace
} // namespace pipec::cli
