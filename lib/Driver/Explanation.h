// The text of `pipec explain`.

#ifndef PIPEC_LIB_DRIVER_EXPLANATION_H
#define PIPEC_LIB_DRIVER_EXPLANATION_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "llvm/Support/SourceMgr.h"

namespace pipec {

/// Collects the remarks of a context's passes, for as long as the context lives.
class Explanation {
public:
  explicit Explanation(mlir::MLIRContext &context);

  /// One line for each stage of an optimised pipeline.
  static std::string describePlan(PipelineOp pipeline);

  /// The remarks so far, under the source lines that they are about.
  std::string describeRemarks(const llvm::SourceMgr &sources) const;

  struct Note {
    mlir::FileLineColLoc place;
    std::string pass, text;
    bool refused = false;
    size_t order = 0;
  };

private:
  std::shared_ptr<std::vector<Note>> notes = std::make_shared<std::vector<Note>>();
};

} // namespace pipec

#endif // PIPEC_LIB_DRIVER_EXPLANATION_H
