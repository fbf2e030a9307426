// The files that `pipec build` writes for a build system, beside the artifact.

#ifndef PIPEC_CLI_BUILDFILES_H
#define PIPEC_CLI_BUILDFILES_H

#include <string>
#include <vector>

namespace pipec::cli {

/// A rule that Make, Ninja and CMake read: `target` depends on `sources`, which are made absolute.
/// Throws Error for a path that no such rule can spell.
std::string formatDepfile(const std::string &target, const std::vector<std::string> &sources);

/// Throws Error unless `symbol` is an identifier of C.
void checkSymbol(const std::string &symbol);

/// A header for C and C++ that declares the artifact of an object file.
std::string formatHeader(const std::string &symbol);

} // namespace pipec::cli

#endif // PIPEC_CLI_BUILDFILES_H
