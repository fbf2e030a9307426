// The formatter as a library. This header needs neither MLIR nor LLVM.

#ifndef PIPEC_DRIVER_SOURCEFORMAT_H
#define PIPEC_DRIVER_SOURCEFORMAT_H

#include <optional>
#include <string>

namespace pipec {

/// The same program in the house style. Syntax errors go to stderr, and there is then no result.
std::optional<std::string> formatSource(const std::string &name, const std::string &text);

} // namespace pipec

#endif // PIPEC_DRIVER_SOURCEFORMAT_H
