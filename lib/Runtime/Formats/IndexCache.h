// Keeps offset indexes in the user's cache directory.

#ifndef PIPEC_RUNTIME_FORMATS_INDEX_CACHE_H
#define PIPEC_RUNTIME_FORMATS_INDEX_CACHE_H

#include "Formats/OffsetIndex.h"
#include "Sources/File.h"

#include <filesystem>

namespace pipec::runtime {

/// Any thread and any process may use it. It only saves time, so a folder that cannot be written
/// and an entry that is damaged are no errors.
class IndexCache {
public:
  /// Names a file's entry, and the state of the file that it must be of.
  struct Key {
    Key(const Context &context, const Format &format, const std::string &path, const File &file);

    std::string name;
    /// Zero if nothing tells when the file changes.
    uint64_t stamp = 0;
  };

  /// Follows the environment. Throws Error.
  IndexCache();
  /// Removes the entries that were used longest ago, if it has grown past its bound.
  ~IndexCache();

  std::optional<OffsetIndex> load(const Key &key, const Format &format) const;
  void store(const Key &key, const OffsetIndex &index);

private:
  std::filesystem::path folder;
  int64_t capacity;
  std::atomic<bool> hasGrown = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_INDEX_CACHE_H
