// Lists and removes the entries in a directory, and touches nothing else there.

#include "Cache/Segment.h"
#include "Core/Messages.h"
#include "pipec/Runtime/CacheEntries.h"

#include <algorithm>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace pipec {

using namespace runtime;
namespace fs = std::filesystem;

namespace {

void addFile(CacheEntry &entry, const std::string &folder, const std::string &name) {
  std::string path = folder + "/" + name;
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0)
    return;
  entry.bytes += status.st_size;
  entry.written = std::max(entry.written, std::chrono::system_clock::from_time_t(status.st_mtime));
  if (roleOf(name) == FileRole::Partial || entry.isNewer)
    return;
  try {
    std::optional<SegmentTable> table = readSegmentTable(path);
    entry.isNewer = !table;
    if (table) {
      entry.rows += std::ssize(table->rows);
      entry.location = table->location;
    }
  } catch (const Error &) {
    entry.isDamaged = true;
  }
}

CacheEntry describeEntry(const std::string &directory, const std::string &name) {
  CacheEntry entry{.name = name, .isNewer = entryFormat(name) > kCacheFormat};
  std::string folder = directory + "/" + name;
  struct stat status = {};
  std::vector<std::string> files = listOwnFiles(folder);
  if (files.empty() && stat(folder.c_str(), &status) == 0)
    entry.written = std::chrono::system_clock::from_time_t(status.st_mtime);
  for (const std::string &file : files)
    addFile(entry, folder, file);
  return entry;
}

bool isEntry(const fs::path &path) {
  std::error_code ignored;
  return entryFormat(path.filename().string()) &&
         fs::is_directory(fs::symlink_status(path, ignored));
}

} // namespace

std::vector<CacheEntry> listCacheEntries(const std::string &directory) {
  std::vector<CacheEntry> entries;
  std::error_code error;
  for (fs::directory_iterator item(directory, error); !error && item != fs::directory_iterator();
       item.increment(error))
    if (isEntry(item->path()))
      entries.push_back(describeEntry(directory, item->path().filename()));
  if (error)
    throw dataError("cannot list '{}': {}", directory, error.message());
  std::ranges::sort(entries, [](const CacheEntry &a, const CacheEntry &b) {
    return std::tie(a.written, a.name) < std::tie(b.written, b.name);
  });
  return entries;
}

bool removeCacheEntry(const std::string &directory, const std::string &name) {
  std::string folder = directory + "/" + name;
  if (!entryFormat(name) || !isEntry(folder))
    throw usageError("'{}' has no entry '{}'", directory, name);
  if (describeEntry(directory, name).isNewer)
    throw dataError("the entry '{}' is in a newer format, which this pipec leaves alone", name);
  for (const std::string &file : listOwnFiles(folder)) {
    std::string path = fs::path(folder) / file;
    if (roleOf(file) == FileRole::Partial)
      removeIfAbandoned(path);
    else if (unlink(path.c_str()) != 0 && errno != ENOENT)
      throw dataError("cannot remove '{}': {}", path, systemMessage(errno));
  }
  return rmdir(folder.c_str()) == 0;
}

} // namespace pipec
