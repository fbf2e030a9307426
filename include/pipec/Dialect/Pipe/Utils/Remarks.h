// How passes say what they did and did not do.

#ifndef PIPEC_DIALECT_PIPE_UTILS_REMARKS_H
#define PIPEC_DIALECT_PIPE_UTILS_REMARKS_H

#include "mlir/IR/Location.h"
#include "mlir/IR/Operation.h"

namespace pipec {

/// Emits MLIR remarks in the name of one pass. Their text is for the program's author.
class Remarks {
public:
  explicit Remarks(llvm::StringRef pass) : pass(pass) {}

  void rewrote(mlir::Location loc, const llvm::Twine &what) const;
  void refused(mlir::Location loc, const llvm::Twine &why) const;

private:
  llvm::StringRef pass;
};

/// The place in the source that made an op: the innermost, for inlined code. Null if none did.
mlir::FileLineColLoc getSourcePlace(mlir::Location loc);

/// That place as `file:line:column`.
std::string spellPlace(mlir::Location loc);

/// Names an op as its author knows it: `shuffle (line 12)`.
std::string describe(mlir::Operation *op);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_UTILS_REMARKS_H
