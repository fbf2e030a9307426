// The folder that a loader's relative paths start from, wherever the process goes later.

#ifndef PIPEC_RUNTIME_CORE_WORKING_FOLDER_H
#define PIPEC_RUNTIME_CORE_WORKING_FOLDER_H

#include <dirent.h>

#include <string>

namespace pipec::runtime {

class WorkingFolder {
public:
  /// The one that the process is in now. Throws Error.
  WorkingFolder();
  WorkingFolder(const WorkingFolder &) = delete;
  ~WorkingFolder();

  /// For `openat` and its like.
  int descriptor() const { return handle; }
  /// By the name that the folder had at first. If it had none, the path stays as it is.
  std::string absolute(const std::string &path) const;

private:
  const std::string name;
  const int handle;
};

/// `opendir`, with a relative path starting from the descriptor `start`.
DIR *openFolderAt(int start, const char *path);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_WORKING_FOLDER_H
