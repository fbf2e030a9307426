// Keeps the artifacts that `pipec run` builds, by the fingerprint of their compilation.

#include "pipec/Cli/CompileCache.h"

#include "pipec/Cli/Console.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

constexpr const char *kFolderName = "artifacts-v1";
constexpr size_t kChecksumSize = 16;
constexpr std::chrono::days kUnusedLifetime(30);

std::string readFile(const fs::path &path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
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

bool appendChecksum(const fs::path &artifact, std::string_view key) {
  std::string sum = checksum(readFile(artifact), key);
  return (std::ofstream(artifact, std::ios::binary | std::ios::app) << sum << std::flush).good();
}

void makePrivateFolder(const fs::path &path) {
  if (fs::is_directory(path))
    return;
  if (path.has_parent_path() && path.has_relative_path())
    makePrivateFolder(path.parent_path());
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    throw std::system_error(errno, std::generic_category());
}

} // namespace

fs::path CompileCache::defaultRoot() {
  auto variable = [](const char *name) {
    const char *value = std::getenv(name);
    return fs::path(value ? value : "");
  };
  if (fs::path given = variable("PIPEC_CACHE_DIR"); !given.empty())
    return given;
  if (fs::path caches = variable("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "pipec";
  if (fs::path home = variable("HOME"); !home.empty())
    return home / ".cache" / "pipec";
  return {};
}

CompileCache::CompileCache(fs::path root)
    : root(std::move(root)), folder(this->root / kFolderName) {}

/// Throws unless the folder is fit to load native code from.
void CompileCache::openFolder() const {
  if (root.empty())
    throw std::runtime_error("there is no home folder");
  makePrivateFolder(folder);
  struct stat status = {};
  struct statvfs fileSystem = {};
  if (stat(folder.c_str(), &status) != 0 || statvfs(folder.c_str(), &fileSystem) != 0)
    throw std::system_error(errno, std::generic_category());
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
    throw std::runtime_error("another user may write to it");
  if (fileSystem.f_flag & ST_NOEXEC)
    throw std::runtime_error("its file system does not let code run");
}

void CompileCache::prune() const {
  auto oldest = fs::file_time_type::clock::now() - kUnusedLifetime;
  std::error_code error;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, error))
    if (entry.last_write_time(error) < oldest && !error)
      fs::remove_all(entry, error);
}

std::optional<fs::path> CompileCache::obtain(const std::string &key, const Builder &build) {
  fs::path entry = folder / (key + ".so");
  std::error_code error;
  bool usable = false;
  auto warnUnusable = [&](std::string_view reason) {
    warn(fmt::format("cannot use the compile cache '{}': {}; set PIPEC_CACHE_DIR to another folder",
                     folder.native(), reason));
  };

  try {
    openFolder();
    if (isIntact(readFile(entry), key)) {
      fs::last_write_time(entry, fs::file_time_type::clock::now(), error);
      return entry;
    }
    prune();
    staging.emplace(folder);
    usable = true;
  } catch (const std::system_error &failure) {
    warnUnusable(failure.code().message());
  } catch (const std::runtime_error &failure) {
    warnUnusable(failure.what());
  }
  if (!usable)
    staging.emplace(fs::temp_directory_path());

  fs::path artifact = staging->path() / entry.filename();
  if (!build(artifact))
    return std::nullopt;
  if (!usable)
    return artifact;
  if (appendChecksum(artifact, key) && rename(artifact.c_str(), entry.c_str()) == 0)
    return entry;
  warnUnusable(std::generic_category().message(errno));
  return artifact;
}

} // namespace pipec::cli
