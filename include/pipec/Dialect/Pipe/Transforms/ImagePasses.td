// The passes that put other functions of the image decoders in place of `pipe.decode_image`. Each
// is called by a `pipe.parse`:
//
//   decode_resized(image, y, x, h, w, height, width)   that window at that size, approximately
//   hold_image(data)                                   the image, in the form that suits a cache
//   held_size(held)                                    its height and width
//   recall_image(held, y, x, h, w)                     pixels that cover the window, and its y and
//                                                      x in them

#ifndef PIPEC_DIALECT_PIPE_TRANSFORMS_IMAGEPASSES_TD
#define PIPEC_DIALECT_PIPE_TRANSFORMS_IMAGEPASSES_TD

include "mlir/Pass/PassBase.td"

def ReduceDecodePass : Pass<"pipe-reduce-decode", "::pipec::PipelineOp"> {
  let summary = "Decode a JPEG at a reduced scale where a resize follows";
  let description = [{
    `resize(decode_image(data), size)`, with or without a crop between them, becomes one call that
    picks a scale for each image. It changes values, and so runs only under `--approximate`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def HoldImagesPass : Pass<"pipe-hold-images", "::pipec::PipelineOp"> {
  let summary = "Let a cache keep images compressed where their pixels do not fit";
  let description = [{
    `map(decode_image).cache().map(i => crop(i, ...))` becomes
    `map(hold_image).cache().map(h => recall_image(h, ...))`, which decodes at most the window.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

#endif // PIPEC_DIALECT_PIPE_TRANSFORMS_IMAGEPASSES_TD
