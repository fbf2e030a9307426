// Lists remote folders and matches globs, many at a time. Each function throws Error.

#ifndef PIPEC_RUNTIME_REMOTE_LISTING_H
#define PIPEC_RUNTIME_REMOTE_LISTING_H

#include <functional>
#include <string>
#include <vector>

namespace pipec::runtime {

class Session;

struct FolderQuery {
  /// Ends in a slash.
  std::string url;
  /// What the wanted names start with.
  std::string prefix;
  /// The session keeps the size and version of each file that passes. The others are left out.
  std::function<bool(const std::string &name)> wantsFile;
};

/// Names are sorted.
struct RemoteFolder {
  std::vector<std::string> files, folders;
};

/// A folder that is not there is empty.
std::vector<RemoteFolder> listFolders(Session &session, const std::vector<FolderQuery> &queries);

/// The files that each pattern matches, sorted. As in a shell, `*` and `?` match no slash and no
/// leading dot. A pattern that is itself the name of a file matches only that.
std::vector<std::vector<std::string>> matchGlobs(Session &session,
                                                 const std::vector<std::string> &patterns);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_LISTING_H
