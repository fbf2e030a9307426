// Keeps the artifacts that pipec builds, by the fingerprint of their compilation.

#ifndef PIPEC_CLI_COMPILECACHE_H
#define PIPEC_CLI_COMPILECACHE_H

#include "pipec/Cli/Interrupt.h"

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pipec::cli {

/// An entry is an artifact followed by a checksum. It appears by a rename and is read through one
/// descriptor, so processes share the cache with no locks, even while one of them evicts.
class CompileCache {
public:
  /// Gives the bytes of an artifact, or nothing.
  using Builder = std::function<std::optional<std::string>()>;

  struct Entry {
    std::filesystem::path path;
    int64_t bytes = 0;
    std::filesystem::file_time_type used;

    std::string key() const { return path.stem(); }
  };

  /// Lies in $PIPEC_CACHE_DIR, else $XDG_CACHE_HOME/pipec, else ~/.cache/pipec, and holds
  /// $PIPEC_CACHE_SIZE bytes. Throws Error if that is no size.
  static CompileCache fromEnvironment();

  CompileCache(const std::filesystem::path &root, int64_t capacity);

  /// A path to the artifact, built first if its entry is missing or damaged, or nothing if `build`
  /// fails. The path lasts as long as this object, whatever becomes of the entry. Where the cache
  /// cannot be used, this warns and goes on.
  std::optional<std::filesystem::path> obtain(const std::string &key, const Builder &build);
  /// The same for another process to load: the absolute path of the entry itself. Where this cache
  /// cannot take it, it goes to the user's own cache in the temporary folder. Throws if that fails.
  std::optional<std::filesystem::path> keep(const std::string &key, const Builder &build);

  /// The most recently used comes first.
  std::vector<Entry> entries() const;
  /// Removes the least recently used entries until at most `bytes` are left, and what killed
  /// writers have left behind. Returns the entries that it removed.
  std::vector<Entry> shrinkTo(int64_t bytes) const;

  const std::filesystem::path folder;
  const int64_t capacity;

private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;

  std::filesystem::path pathOfEntry(const std::string &key) const;
  bool findOrStore(const std::string &key, const Builder &build, std::optional<std::string> &built);
  bool attempt(const std::function<void()> &step) const;
  void openFolder() const;
  bool openIntact(const std::filesystem::path &entry, const std::string &key);
  void store(const std::filesystem::path &entry, const std::string &content);
  std::filesystem::path pathOfOpened(const std::filesystem::path &entry) const;

  File opened{nullptr, std::fclose};
  /// Holds an artifact that the cache could not take.
  std::optional<StagingFolder> temporary;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_COMPILECACHE_H
