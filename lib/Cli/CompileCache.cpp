// Keeps the artifacts that pipec builds, by the fingerprint of their compilation.

#include "pipec/Cli/CompileCache.h"

#include "pipec/Cli/Console.h"
#include "pipec/Cli/Units.h"
#include "pipec/Runtime/CacheRoot.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

constexpr const char *kFolderName = "artifacts-v1";
constexpr size_t kChecksumSize = 16;
constexpr int64_t kDefaultCapacity = 256 << 20;
/// A staging folder lives for the writing of one file, so the writer of one this old is dead.
constexpr std::chrono::minutes kLongestWrite(10);

[[noreturn]] void throwErrno() { throw std::system_error(errno, std::generic_category()); }

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

/// It covers the key too, so that an entry under another's name is refused.
std::string checksum(std::string_view artifact, std::string_view key) {
  uint64_t seed = XXH3_64bits(key.data(), key.size());
  return fmt::format("{:016x}", XXH3_64bits_withSeed(artifact.data(), artifact.size(), seed));
}

bool isIntact(std::string_view entry, std::string_view key) {
  return entry.size() > kChecksumSize &&
         entry.ends_with(checksum(entry.substr(0, entry.size() - kChecksumSize), key));
}

bool othersMayWrite(const struct stat &status) {
  return status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH));
}

/// Whether another user could put something else in place of what this user keeps in the folder.
bool othersMayReplace(const fs::path &folder) {
  struct stat link = {}, status = {};
  if (lstat(folder.c_str(), &link) != 0 || stat(folder.c_str(), &status) != 0)
    throwErrno();
  auto isTrusted = [](uid_t owner) { return owner == geteuid() || owner == 0; };
  return !isTrusted(link.st_uid) || !isTrusted(status.st_uid) ||
         ((status.st_mode & (S_IWGRP | S_IWOTH)) && !(status.st_mode & S_ISVTX));
}

void makePrivateFolder(const fs::path &path) {
  if (fs::is_directory(path))
    return;
  if (path.has_parent_path() && path.has_relative_path())
    makePrivateFolder(path.parent_path());
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    throwErrno();
}

void writePrivateFile(const fs::path &path, std::string_view content) {
  std::FILE *file = std::fopen(path.c_str(), "wbe");
  if (!file)
    throwErrno();
  bool isWritten = fchmod(fileno(file), 0400) == 0 &&
                   std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (std::fclose(file) != 0 || !isWritten)
    throwErrno();
}

/// What another process removes meanwhile may be left out.
std::vector<fs::directory_entry> listFolder(const fs::path &folder) {
  std::vector<fs::directory_entry> items;
  std::error_code error;
  for (fs::directory_iterator item(folder, error), end; !error && item != end;
       item.increment(error))
    items.push_back(*item);
  return items;
}

} // namespace

CompileCache CompileCache::fromEnvironment() {
  std::string size = variable("PIPEC_CACHE_SIZE");
  return {findCacheRoot(), size.empty() ? kDefaultCapacity : parseSize("PIPEC_CACHE_SIZE", size)};
}

CompileCache::CompileCache(const fs::path &root, int64_t capacity)
    : folder(root.empty() ? root : root / kFolderName), capacity(capacity) {}

/// Throws unless the folder is fit to load native code from.
void CompileCache::openFolder() const {
  if (folder.empty())
    throw std::runtime_error("there is no home folder");
  makePrivateFolder(folder);
  struct stat status = {};
  struct statvfs fileSystem = {};
  if (stat(folder.c_str(), &status) != 0 || statvfs(folder.c_str(), &fileSystem) != 0)
    throwErrno();
  if (othersMayWrite(status) || othersMayReplace(folder))
    throw std::runtime_error("another user owns it or may write to it");
  if (othersMayReplace(folder.parent_path()))
    throw std::runtime_error("another user owns the folder above it or may write there");
  if (fileSystem.f_flag & ST_NOEXEC)
    throw std::runtime_error("its file system does not let code run");
}

std::vector<CompileCache::Entry> CompileCache::entries() const {
  std::vector<Entry> found;
  for (const fs::directory_entry &item : listFolder(folder)) {
    std::error_code noSize, noTime;
    Entry entry{item.path(), static_cast<int64_t>(item.file_size(noSize)),
                item.last_write_time(noTime)};
    if (entry.path.extension() == ".so" && !noSize && !noTime)
      found.push_back(std::move(entry));
  }
  std::ranges::sort(found, std::greater(), &Entry::used);
  return found;
}

std::vector<CompileCache::Entry> CompileCache::shrinkTo(int64_t bytes) const {
  std::error_code error;
  auto deadline = fs::file_time_type::clock::now() - kLongestWrite;
  for (const fs::directory_entry &item : listFolder(folder))
    if (item.path().filename().native().starts_with(StagingFolder::kPrefix) &&
        item.is_directory(error) && item.last_write_time(error) < deadline && !error)
      fs::remove_all(item, error);

  std::vector<Entry> removed;
  int64_t total = 0;
  for (Entry &entry : entries()) {
    total += entry.bytes;
    if ((total > bytes || bytes == 0) && fs::remove(entry.path, error))
      removed.push_back(std::move(entry));
  }
  return removed;
}

bool CompileCache::openIntact(const fs::path &entry, const std::string &key) {
  opened.reset(std::fopen(entry.c_str(), "rbe"));
  struct stat status = {};
  if (!opened || fstat(fileno(opened.get()), &status) != 0 || othersMayWrite(status))
    return false;
  std::string content(status.st_size, '\0');
  content.resize(std::fread(content.data(), 1, content.size(), opened.get()));
  return isIntact(content, key);
}

void CompileCache::store(const fs::path &entry, const std::string &content) {
  StagingFolder staging(folder);
  fs::path staged = staging.path() / entry.filename();
  writePrivateFile(staged, content);
  opened.reset(std::fopen(staged.c_str(), "rbe"));
  if (!opened)
    throwErrno();
  fs::rename(staged, entry);
}

fs::path CompileCache::pathOfOpened(const fs::path &entry) const {
  fs::path descriptor = fmt::format("/proc/self/fd/{}", fileno(opened.get()));
  std::error_code error;
  return fs::exists(descriptor, error) ? descriptor : entry;
}

bool CompileCache::attempt(const std::function<void()> &step) const {
  std::string reason;
  try {
    step();
    return true;
  } catch (const std::system_error &failure) {
    reason = failure.code().message();
  } catch (const std::runtime_error &failure) {
    reason = failure.what();
  }
  warn(fmt::format("cannot use the compile cache '{}': {}; set PIPEC_CACHE_DIR to another folder",
                   folder.native(), reason));
  return false;
}

fs::path CompileCache::pathOfEntry(const std::string &key) const { return folder / (key + ".so"); }

/// Returns whether the entry is there and open. If not, `built` has the artifact, unless it failed.
bool CompileCache::findOrStore(const std::string &key, const Builder &build,
                               std::optional<std::string> &built) {
  fs::path entry = pathOfEntry(key);
  // The clock of the file system may be too coarse to order uses.
  auto markUsed = [&] {
    std::error_code readOnly;
    fs::last_write_time(entry, fs::file_time_type::clock::now(), readOnly);
  };
  bool isUsable = capacity > 0 && attempt([&] { openFolder(); });
  if (isUsable && openIntact(entry, key)) {
    markUsed();
    return true;
  }
  built = build();
  if (!built || !isUsable)
    return false;
  std::string content = *built + checksum(*built, key);
  if (std::ssize(content) > capacity || !attempt([&] { store(entry, content); }))
    return false;
  markUsed();
  shrinkTo(capacity);
  return true;
}

std::optional<fs::path> CompileCache::obtain(const std::string &key, const Builder &build) {
  std::optional<std::string> built;
  if (findOrStore(key, build, built))
    return pathOfOpened(pathOfEntry(key));
  if (!built)
    return std::nullopt;
  fs::path artifact = temporary.emplace(fs::temp_directory_path()).path() / (key + ".so");
  writePrivateFile(artifact, *built);
  return artifact;
}

std::optional<fs::path> CompileCache::keep(const std::string &key, const Builder &build) {
  std::optional<std::string> built;
  if (findOrStore(key, build, built))
    return fs::absolute(pathOfEntry(key));
  if (!built)
    return std::nullopt;
  CompileCache spare(fs::temp_directory_path() / fmt::format("pipec-cache-{}", geteuid()),
                     kDefaultCapacity + std::ssize(*built));
  if (std::optional<std::string> unused; !spare.findOrStore(key, [&] { return built; }, unused))
    throw std::runtime_error("no cache can keep the artifact; write it to a file with -o");
  return fs::absolute(spare.pathOfEntry(key));
}

} // namespace pipec::cli
