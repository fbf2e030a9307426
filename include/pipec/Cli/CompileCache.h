// Keeps the artifacts that `pipec run` builds, by the fingerprint of their compilation.

#ifndef PIPEC_CLI_COMPILECACHE_H
#define PIPEC_CLI_COMPILECACHE_H

#include "pipec/Cli/Interrupt.h"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace pipec::cli {

/// An entry is an artifact followed by a checksum, and appears by a rename, so processes share the
/// cache with no locks. Entries that go unused for a month are removed.
class CompileCache {
public:
  /// Writes an artifact to the path given, or returns false.
  using Builder = std::function<bool(const std::filesystem::path &)>;

  /// $PIPEC_CACHE_DIR, else $XDG_CACHE_HOME/pipec, else ~/.cache/pipec, else empty.
  static std::filesystem::path defaultRoot();

  explicit CompileCache(std::filesystem::path root);

  /// The path of the artifact, built first if its entry is missing or damaged, or nothing if
  /// `build` fails. Where the cache cannot be used, this warns and gives a file that lasts as long
  /// as the object does.
  std::optional<std::filesystem::path> obtain(const std::string &key, const Builder &build);

private:
  void openFolder() const;
  void prune() const;

  std::filesystem::path root;
  std::filesystem::path folder;
  std::optional<StagingFolder> staging;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_COMPILECACHE_H
