// Holds a descriptor, since a name fails after a rename, or below a folder that cannot be searched.

#include "Core/WorkingFolder.h"

#include "Core/Messages.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

namespace pipec::runtime {
namespace {

std::string findName() {
  std::error_code unnamed;
  return std::filesystem::current_path(unnamed);
}

int openWorkingFolder() {
  int descriptor = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0)
    return descriptor;
  if (int reason = errno; reason == EMFILE || reason == ENFILE || reason == ENOMEM)
    throw systemError(reason, "cannot open the working folder");
  // A folder that is closed to this user, or gone, is no obstacle to absolute paths.
  return AT_FDCWD;
}

} // namespace

WorkingFolder::WorkingFolder() : name(findName()), handle(openWorkingFolder()) {}

WorkingFolder::~WorkingFolder() {
  if (handle != AT_FDCWD)
    close(handle);
}

std::string WorkingFolder::absolute(const std::string &path) const {
  return std::filesystem::path(name) / path;
}

DIR *openFolderAt(int start, const char *path) {
  int descriptor = openat(start, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0)
    return nullptr;
  DIR *folder = fdopendir(descriptor);
  if (int reason = errno; !folder) {
    close(descriptor);
    errno = reason;
  }
  return folder;
}

} // namespace pipec::runtime
