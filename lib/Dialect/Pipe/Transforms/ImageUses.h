// What the passes on decoded images ask of their uses, and the calls that they put in.

#ifndef PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_IMAGEUSES_H
#define PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_IMAGEUSES_H

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace pipec {

constexpr llvm::StringLiteral kDecodeResized = "decode_resized";

/// Whether `op` gives the height or the width of an image.
bool asksForSize(mlir::Operation *op);

/// The uses of an image, other than those that ask for its height or width or pin its failure.
llvm::SmallVector<mlir::OpOperand *> getPixelUses(mlir::Value image);

/// Whether the failure of the op that made `value` must show.
bool isPinned(mlir::Value value);

/// Moves the pins of `from` to `to`, which is the result of an op.
void movePins(mlir::Value from, mlir::Value to);

/// Replaces each question for the height or the width of `image`. `buildSize` runs at most once.
void replaceSizeUses(mlir::Value image,
                     llvm::function_ref<llvm::SmallVector<mlir::Value>()> buildSize);

/// Whether `slice` takes all channels of a rectangle.
bool isPlainCrop(mlir::tensor::ExtractSliceOp slice);

/// Its y, x, height and width.
llvm::SmallVector<mlir::Value> buildWindow(mlir::OpBuilder &builder,
                                           mlir::tensor::ExtractSliceOp crop);

/// The options of a call that stands in for `decode`.
mlir::NamedAttrList getParseOptions(DecodeImageOp decode);

/// Calls one of the functions that ImagePasses.td lists. Indices cross as i64, in both directions.
llvm::SmallVector<mlir::Value> callCodec(mlir::OpBuilder &builder, mlir::Location loc,
                                         llvm::StringRef callee, const mlir::NamedAttrList &options,
                                         mlir::ValueRange arguments, mlir::TypeRange results);

} // namespace pipec

#endif // PIPEC_LIB_DIALECT_PIPE_TRANSFORMS_IMAGEUSES_H
