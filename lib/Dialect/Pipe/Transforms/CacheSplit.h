// Chooses where to cut a map's body so that a cache can stand between the parts.

#ifndef PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_CACHESPLIT_H
#define PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_CACHESPLIT_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "llvm/ADT/SetVector.h"

namespace pipec {

/// The *head* of a body computes the values to be cached, and the *tail* gets from those to the
/// results. The tail holds all that depends on the key, and the cheap ops that inflate the data.
class CacheSplit {
public:
  /// The body of `map` has no effects.
  explicit CacheSplit(MapOp map);

  bool hasHead() const;
  bool hasTail() const;

  /// Reduces the map to its tail, and returns the head: a new map that feeds it.
  MapOp apply();

private:
  using Values = llvm::SetVector<mlir::Value>;

  const Values &findSmallestSources(mlir::Value value);
  bool canRecompute(mlir::Value value);
  void provide(mlir::Value value);

  MapOp map;
  mlir::Block &body;
  llvm::DenseMap<mlir::Value, Values> smallestSources;
  llvm::DenseMap<mlir::Value, bool> recomputable;
  Values cached;
  llvm::DenseSet<mlir::Operation *> random, tail;
};

} // namespace pipec

#endif // PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_CACHESPLIT_H
