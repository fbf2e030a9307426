// Where pipec keeps what it can make again: compiled programs, and the indexes of files.

#ifndef PIPEC_RUNTIME_CACHE_ROOT_H
#define PIPEC_RUNTIME_CACHE_ROOT_H

#include <cstdlib>
#include <filesystem>

namespace pipec {

/// Empty if the environment names no home.
inline std::filesystem::path findCacheRoot() {
  auto variable = [](const char *name) -> std::filesystem::path {
    const char *value = std::getenv(name);
    return value ? value : "";
  };
  if (auto given = variable("PIPEC_CACHE_DIR"); !given.empty())
    return given;
  if (auto caches = variable("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "pipec";
  if (auto home = variable("HOME"); !home.empty())
    return home / ".cache" / "pipec";
  return {};
}

} // namespace pipec

#endif // PIPEC_RUNTIME_CACHE_ROOT_H
