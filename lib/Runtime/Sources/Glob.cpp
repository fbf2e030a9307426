// Watches each call that glob(3) makes, since it takes most failures for a lack of matches.

#include "Sources/Glob.h"

#include "Core/Activity.h"
#include "Core/Messages.h"

#include <algorithm>
#include <array>
#include <climits>
#include <dirent.h>
#include <glob.h>
#include <memory>
#include <sys/stat.h>

namespace pipec::runtime {
namespace {

/// The first failure of this thread's search. glob(3) passes its callbacks no state, and none of
/// them may throw.
struct Obstacle {
  int error = 0;
  std::array<char, PATH_MAX> path = {};
};
thread_local Obstacle *obstacle = nullptr;

void noteFailure(std::string_view path) {
  bool isAbsent = errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
  // The top folder of a volume has this one, which only root may read.
  if (isAbsent || obstacle->error != 0 || path.find("lost+found") != std::string_view::npos)
    return;
  obstacle->error = errno;
  path.copy(obstacle->path.data(), obstacle->path.size() - 1);
}

void *openFolder(const char *path) {
  DIR *folder = opendir(path);
  if (!folder)
    noteFailure(path);
  return folder;
}

dirent *readFolder(void *folder) {
  errno = 0;
  dirent *entry = readdir(static_cast<DIR *>(folder));
  if (!entry && errno != 0)
    noteFailure("");
  return entry;
}

template <int (*Stat)(const char *, struct stat *)>
int examine(const char *path, struct stat *status) {
  int result = Stat(path, status);
  if (result != 0)
    noteFailure(path);
  return result;
}

} // namespace

std::vector<std::string> expandGlob(const std::string &pattern) {
  Activity::OnFile listing(pattern);
  glob_t matches = {};
  matches.gl_opendir = openFolder;
  matches.gl_readdir = readFolder;
  matches.gl_closedir = [](void *folder) { closedir(static_cast<DIR *>(folder)); };
  matches.gl_stat = examine<stat>;
  matches.gl_lstat = examine<lstat>;
  Obstacle met;
  obstacle = &met;
  int status = glob(pattern.c_str(), GLOB_NOSORT | GLOB_ALTDIRFUNC, nullptr, &matches);
  obstacle = nullptr;
  std::unique_ptr<glob_t, decltype(&globfree)> owner(&matches, globfree);

  if (status == GLOB_NOSPACE)
    throw std::bad_alloc();
  if (met.error != 0)
    throw systemError(met.error,
                      fmt::format("cannot list the matches of '{}'{}", pattern,
                                  met.path[0] ? fmt::format(" at '{}'", met.path.data()) : ""));
  if (status != 0)
    throw dataError("no file matches '{}'", pattern);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

} // namespace pipec::runtime
