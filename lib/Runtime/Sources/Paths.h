// Expands the paths that a source is given.

#ifndef PIPEC_RUNTIME_SOURCES_PATHS_H
#define PIPEC_RUNTIME_SOURCES_PATHS_H

#include <string>
#include <vector>

namespace pipec::runtime {

/// Each pattern is a path that exists, or has ranges such as {000..127} and globs. Patterns and
/// ranges keep their order, and the matches of a glob are sorted bytewise. Throws Error if one has
/// no match.
std::vector<std::string> expandPaths(const std::vector<std::string> &patterns);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_PATHS_H
