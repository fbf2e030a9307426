// Expands the paths that a source is given.

#ifndef PIPEC_RUNTIME_SOURCES_PATHS_H
#define PIPEC_RUNTIME_SOURCES_PATHS_H

#include <string>
#include <vector>

namespace pipec::runtime {

class Context;

/// The system would take such a path to end there, and open another file. Throws Error.
void requireNoZeroByte(const std::string &path);

/// The files of each pattern: a path that exists, or one with ranges such as {000..127} and globs.
/// Ranges keep their order, and the matches of a glob are sorted bytewise. Throws Error if one has
/// no match. A URL without a glob is not looked for. `context` is null outside a loader.
std::vector<std::vector<std::string>> matchPaths(Context *context,
                                                 const std::vector<std::string> &patterns);

/// The same in one list. Remote files are opened side by side, so that a missing one is an error
/// here, and a File of each costs no round trip.
std::vector<std::string> expandPaths(Context &context, const std::vector<std::string> &patterns);
/// For use outside a loader.
std::vector<std::string> expandPaths(const std::vector<std::string> &patterns);

/// Opens the remote ones side by side, unless a listing has told their sizes and versions.
void openRemoteFiles(Context &context, const std::vector<std::string> &paths);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_PATHS_H
