// Tells one build of the compiler from another, as its version number cannot between releases.

#ifndef PIPEC_DRIVER_BUILDID_H
#define PIPEC_DRIVER_BUILDID_H

#include <string>

namespace pipec {

/// The ELF build IDs of this program, and of the MLIR and LLVM that it has loaded. Unlike a file's
/// time, which a package may fix, they follow the code, and every copy of it has the same.
std::string identifyCompiler();

} // namespace pipec

#endif // PIPEC_DRIVER_BUILDID_H
