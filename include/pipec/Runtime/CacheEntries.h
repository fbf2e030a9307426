// What `cache(directory)` has left in a directory.

#ifndef PIPEC_RUNTIME_CACHE_ENTRIES_H
#define PIPEC_RUNTIME_CACHE_ENTRIES_H

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace pipec {

struct CacheEntry {
  /// Of its folder in the directory.
  std::string name;
  int64_t bytes = 0;
  /// A row that several processes wrote counts for each.
  int64_t rows = 0;
  /// When it was last added to.
  std::chrono::system_clock::time_point written;
  /// "file:line:column" of the cache that wrote it, or empty.
  std::string location;
  /// Whether a file has a damaged header or table. Rows are checked only when they are read.
  bool isDamaged = false;
  /// Whether a later pipec wrote it, in a format that this one does not know.
  bool isNewer = false;
};

/// The oldest first. Throws Error.
std::vector<CacheEntry> listCacheEntries(const std::string &directory);

/// Removes an entry's own files. False if its folder stays, since it also holds others or is being
/// written to. Throws Error.
bool removeCacheEntry(const std::string &directory, const std::string &name);

} // namespace pipec

#endif // PIPEC_RUNTIME_CACHE_ENTRIES_H
