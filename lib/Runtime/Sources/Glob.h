// Matches a glob against local files.

#ifndef PIPEC_RUNTIME_SOURCES_GLOB_H
#define PIPEC_RUNTIME_SOURCES_GLOB_H

#include <string>
#include <vector>

namespace pipec::runtime {

/// Sorted bytewise. Throws Error if nothing matches, or if a folder that may hold a match cannot be
/// read. A relative pattern starts from the descriptor `start`.
std::vector<std::string> expandGlob(int start, const std::string &pattern);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_GLOB_H
