// Expands the paths that a source is given.

#ifndef PIPEC_RUNTIME_SOURCES_PATHS_H
#define PIPEC_RUNTIME_SOURCES_PATHS_H

#include <string>
#include <vector>

namespace pipec::runtime {

class Context;

/// Each pattern is a path that exists, or has ranges such as {000..127} and globs. Patterns and
/// ranges keep their order, and the matches of a glob are sorted bytewise. Throws Error if one has
/// no match. Remote files are opened side by side, so that a File of each costs no round trip.
std::vector<std::string> expandPaths(Context &context, const std::vector<std::string> &patterns);
/// For use outside a loader.
std::vector<std::string> expandPaths(const std::vector<std::string> &patterns);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_PATHS_H
