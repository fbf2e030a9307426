// Follows a field through the stages that pass it on without looking at it.

#ifndef PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_FIELDROUTE_H
#define PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_FIELDROUTE_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

namespace pipec {

/// The way from a dataset to the map that is the first and only reader of one of its fields. No
/// body on it has effects. On that way the field may have another form.
class FieldRoute {
public:
  static std::optional<FieldRoute> follow(mlir::Value dataset, unsigned field);
  /// Starts at the result of a map, if `use` is in its terminator.
  static std::optional<FieldRoute> follow(mlir::OpOperand &use);

  /// The field in the body of the map that reads it.
  mlir::BlockArgument getArrival() const { return arrival; }
  /// The stages between the dataset and that map.
  llvm::SmallVector<StageOpInterface> getStages() const;

  /// Makes the field a string everywhere on the way. Its maker and its reader are the caller's.
  void carryString() const;

private:
  struct Leg {
    mlir::Value dataset;
    unsigned field;
  };

  llvm::SmallVector<Leg> legs;
  mlir::BlockArgument arrival;
};

} // namespace pipec

#endif // PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_FIELDROUTE_H
