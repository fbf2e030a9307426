// Gathers the remarks of passes.

#ifndef PIPEC_LIB_DRIVER_EXPLAIN_DECISIONS_H
#define PIPEC_LIB_DRIVER_EXPLAIN_DECISIONS_H

#include "pipec/Driver/Explanation.h"

#include "mlir/IR/Location.h"
#include "llvm/Support/SourceMgr.h"

#include <memory>

namespace pipec {

SourcePlace toSourcePlace(mlir::Location loc);

/// Collects the remarks of a context's passes, for as long as the context lives.
class DecisionLog {
public:
  explicit DecisionLog(mlir::MLIRContext &context);

  /// Those since the last call, each once.
  std::vector<Decision> take(const llvm::SourceMgr &sources);

  struct Remark {
    mlir::FileLineColLoc place;
    std::string pass, text;
    bool isRefusal = false;
  };

private:
  std::shared_ptr<std::vector<Remark>> remarks = std::make_shared<std::vector<Remark>>();
};

} // namespace pipec

#endif // PIPEC_LIB_DRIVER_EXPLAIN_DECISIONS_H
