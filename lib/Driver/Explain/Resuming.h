// How the stages of a pipeline will reach a saved position. The rules are docs/resuming.md's.

#ifndef PIPEC_LIB_DRIVER_EXPLAIN_RESUMING_H
#define PIPEC_LIB_DRIVER_EXPLAIN_RESUMING_H

#include "KnownSizes.h"

namespace pipec {

/// Whether a dataset can give the element at any position.
enum class Addressable {
  Never,
  Perhaps, ///< That depends on its files, an extern source or the budget.
  Always,
};

Addressable getAddressable(mlir::Value dataset, const KnownSizes &sizes);

class Resuming {
public:
  Resuming(PipelineOp pipeline, const KnownSizes &sizes);

  /// Empty for a stage that only asks its input, or that another stage replays.
  std::string describeStage(StageOpInterface stage) const;
  std::string describeCost() const;
  std::string describeChanges() const;

private:
  PipelineOp pipeline;
  const KnownSizes &sizes;
  /// The shuffles that always replay their input, and those that may.
  llvm::SmallVector<mlir::Operation *> replaying, perhapsReplaying;
  llvm::DenseSet<mlir::Operation *> replayed;
};

} // namespace pipec

#endif // PIPEC_LIB_DRIVER_EXPLAIN_RESUMING_H
