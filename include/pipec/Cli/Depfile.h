// Tells a build system which files an artifact was made from.

#ifndef PIPEC_CLI_DEPFILE_H
#define PIPEC_CLI_DEPFILE_H

#include <string>
#include <vector>

namespace pipec::cli {

/// A rule that Make, Ninja and CMake read: `target` depends on `sources`, which are made absolute.
/// Throws Error for a path that no such rule can spell.
std::string formatDepfile(const std::string &target, const std::vector<std::string> &sources);

} // namespace pipec::cli

#endif // PIPEC_CLI_DEPFILE_H
