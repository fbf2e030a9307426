// Tests when the compile cache builds, and what it leaves on disk.

#include "pipec/Cli/CompileCache.h"

#include <gtest/gtest.h>

#include <fstream>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

/// With its checksum, each entry has this size.
constexpr int64_t kEntryBytes = 27;

std::string firstLine(const fs::path &path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

class CompileCacheTest : public testing::Test {
protected:
  CompileCache::Builder builder(const std::string &key) {
    return [this, key] {
      ++builds;
      return "artifact " + key + "\n";
    };
  }

  /// Asks a new cache, as a new process would. Returns the place of the entry.
  fs::path obtain(const std::string &key) {
    CompileCache cache(root, capacity);
    EXPECT_EQ(firstLine(*cache.obtain(key, builder(key))), "artifact " + key);
    return cache.folder / (key + ".so");
  }

  /// The most recently used comes first.
  std::string keys() const {
    std::string all;
    for (const CompileCache::Entry &entry : CompileCache(root, capacity).entries())
      all += entry.key();
    return all;
  }

  static auto countFiles(const fs::path &folder) {
    return std::distance(fs::directory_iterator(folder), {});
  }

  StagingFolder scratch{fs::temp_directory_path()};
  fs::path root = scratch.path() / "caches" / "pipec";
  int64_t capacity = 3 * kEntryBytes;
  int builds = 0;
};

TEST_F(CompileCacheTest, BuildsOnceForEachKey) {
  fs::path entry = obtain("a");
  obtain("a");
  obtain("b");
  EXPECT_EQ(builds, 2);
  EXPECT_EQ(countFiles(entry.parent_path()), 2);
}

TEST_F(CompileCacheTest, IsPrivate) {
  fs::path entry = obtain("a");
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read);
  EXPECT_EQ(fs::status(entry.parent_path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(root).permissions(), fs::perms::owner_all);
}

TEST_F(CompileCacheTest, RebuildsADamagedEntry) {
  fs::path entry = obtain("a");
  auto unlocked = [&] {
    fs::permissions(entry, fs::perms::owner_write, fs::perm_options::add);
    return entry;
  };
  std::fstream(unlocked()) << 'A';
  obtain("a");
  fs::resize_file(unlocked(), fs::file_size(entry) - 1);
  obtain("a");
  fs::resize_file(unlocked(), 0);
  obtain("a");
  fs::rename(obtain("b"), entry);
  obtain("a");
  EXPECT_EQ(builds, 6);
}

TEST_F(CompileCacheTest, KeepsNothingOfAFailedBuild) {
  fs::path folder = obtain("a").parent_path();
  EXPECT_FALSE(CompileCache(root, capacity).obtain("b", [] { return std::nullopt; }));
  EXPECT_EQ(countFiles(folder), 1);
}

TEST_F(CompileCacheTest, UsesATemporaryFileWhereItCannotMakeItsFolder) {
  std::ofstream(root.parent_path()) << "a file in the way";
  obtain("a");
  obtain("a");
  EXPECT_EQ(builds, 2);
}

TEST_F(CompileCacheTest, UsesATemporaryFileWhereItCannotStore) {
  fs::path folder = obtain("a").parent_path();
  fs::create_directories(folder / "b.so" / "in the way");
  obtain("b");
  EXPECT_EQ(keys(), "a");
  EXPECT_EQ(countFiles(folder), 2);
}

TEST_F(CompileCacheTest, ServesFromAReadOnlyFolder) {
  fs::path folder = obtain("a").parent_path();
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
  obtain("a");
  EXPECT_EQ(builds, 1);
  obtain("b");
  fs::permissions(folder, fs::perms::owner_all);
}

TEST_F(CompileCacheTest, DistrustsWhatOthersMayWrite) {
  fs::path entry = obtain("a");
  fs::permissions(entry, fs::perms::all);
  obtain("a");
  EXPECT_EQ(builds, 2);
  fs::permissions(entry.parent_path(), fs::perms::all);
  obtain("a");
  EXPECT_EQ(builds, 3);
}

TEST_F(CompileCacheTest, EvictsTheLeastRecentlyUsed) {
  for (const char *key : {"a", "b", "c", "a", "d"})
    obtain(key);
  EXPECT_EQ(keys(), "dac");
  EXPECT_EQ(builds, 4);
}

TEST_F(CompileCacheTest, EvictsNothingForAnArtifactThatCannotFit) {
  obtain("a");
  obtain(std::string(capacity, 'x'));
  EXPECT_EQ(keys(), "a");
}

TEST_F(CompileCacheTest, AnArtifactOutlivesItsEviction) {
  CompileCache missed(root, capacity), hit(root, capacity);
  fs::path built = *missed.obtain("a", builder("a")), found = *hit.obtain("a", builder("a"));
  EXPECT_EQ(CompileCache(root, capacity).shrinkTo(0).size(), 1);
  EXPECT_EQ(firstLine(built), "artifact a");
  EXPECT_EQ(firstLine(found), "artifact a");
}

TEST_F(CompileCacheTest, SweepsWhatAKilledWriterLeftAndNothingElse) {
  fs::path folder = obtain("a").parent_path();
  StagingFolder dead(folder), live(folder);
  fs::create_directory(folder / "foreign");
  std::ofstream(dead.path() / "b.so") << "half";
  for (const fs::path &old : {dead.path(), folder / "foreign"})
    fs::last_write_time(old, fs::last_write_time(old) - std::chrono::hours(1));
  obtain("b");
  EXPECT_FALSE(fs::exists(dead.path()));
  EXPECT_TRUE(fs::exists(live.path()));
  EXPECT_TRUE(fs::exists(folder / "foreign"));
}

} // namespace
} // namespace pipec::cli
