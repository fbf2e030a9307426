// Watches each call that glob(3) makes, since it takes most failures for a lack of matches.

#include "Sources/Glob.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/WorkingFolder.h"

#include <algorithm>
#include <array>
#include <climits>
#include <fcntl.h>
#include <glob.h>
#include <memory>
#include <sys/stat.h>

namespace pipec::runtime {
namespace {

/// Where this thread's search starts, and its first failure. glob(3) passes its callbacks no state,
/// and none of them may throw.
struct Search {
  int start = AT_FDCWD;
  int error = 0;
  std::array<char, PATH_MAX> path = {};
};
thread_local Search *search = nullptr;

void noteFailure(std::string_view path) {
  bool isAbsent = errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
  // The top folder of a volume has this one, which only root may read.
  if (isAbsent || search->error != 0 || path.find("lost+found") != std::string_view::npos)
    return;
  search->error = errno;
  path.copy(search->path.data(), search->path.size() - 1);
}

void *openFolder(const char *path) {
  DIR *folder = openFolderAt(search->start, path);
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

template <int Flags>
int examine(const char *path, struct stat *status) {
  int result = fstatat(search->start, path, status, Flags);
  if (result != 0)
    noteFailure(path);
  return result;
}

} // namespace

std::vector<std::string> expandGlob(int start, const std::string &pattern) {
  Activity::OnFile listing(pattern);
  glob_t matches = {};
  matches.gl_opendir = openFolder;
  matches.gl_readdir = readFolder;
  matches.gl_closedir = [](void *folder) { closedir(static_cast<DIR *>(folder)); };
  matches.gl_stat = examine<0>;
  matches.gl_lstat = examine<AT_SYMLINK_NOFOLLOW>;
  Search met{start};
  search = &met;
  int status = glob(pattern.c_str(), GLOB_NOSORT | GLOB_ALTDIRFUNC, nullptr, &matches);
  search = nullptr;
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
