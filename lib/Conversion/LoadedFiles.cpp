// Copies the work behind a path out of the bodies that hold it.

#include "LoadedFiles.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Fingerprint.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

using namespace mlir;
using namespace pipec;

/// The same value in the builder's block, or null if it cannot be had there.
static Value copyOut(OpBuilder &builder, Value value, IRMapping &copies) {
  if (value.getParentBlock() == builder.getInsertionBlock() || copies.contains(value))
    return copies.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (!op || !isMemoryEffectFree(op) || isa<linalg::IndexOp>(op) ||
      !llvm::all_of(getUsedValues(op), [&](Value used) { return copyOut(builder, used, copies); }))
    return {};
  builder.clone(*op, copies);
  return copies.lookup(value);
}

LogicalResult pipec::hoistLoadedPaths(PipelineOp pipeline) {
  for (TextOp call : collect<TextOp>(pipeline)) {
    OpOperand *path = getLoadedPath(call);
    if (!path)
      continue;
    OpBuilder builder(pipeline.getBody()->findAncestorOpInBlock(*call));
    IRMapping copies;
    Value outside = copyOut(builder, path->get(), copies);
    if (!outside)
      return emitError(call.getLoc())
             << "'" << call.getCallee() << "' loads its file once, so the path must be made of "
             << "constants and parameters; to choose among files, put a call in each branch of an "
                "'if'";
    path->set(outside);
  }
  return success();
}
