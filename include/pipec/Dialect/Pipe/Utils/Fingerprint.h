// A hash of what computes a dataset.

#ifndef PIPEC_DIALECT_PIPE_UTILS_FINGERPRINT_H
#define PIPEC_DIALECT_PIPE_UTILS_FINGERPRINT_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// An option of a call that holds a place in the program, and so is no part of a fingerprint.
constexpr llvm::StringLiteral kLocationOption = "location";

/// Covers all that a dataset is made from. Locations, names of values, and what only decides how
/// it runs, such as caches and prefetches, are left out.
struct Fingerprint {
  explicit Fingerprint(mlir::Value dataset);

  std::string hash;
  /// The places of the pipeline's parameters among what it is made from, in order.
  llvm::SmallVector<unsigned> parameters;
  /// The paths of the files that functions load on the way, whose contents count too.
  llvm::SmallVector<mlir::Value> loadedPaths;
};

/// The operand that names a file which `op` loads once, or null. Its option `loads` says which.
mlir::OpOperand *getLoadedPath(mlir::Operation *op);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_UTILS_FINGERPRINT_H
