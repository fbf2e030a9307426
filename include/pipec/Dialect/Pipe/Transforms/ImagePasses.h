// The passes that choose how much of an image's decoding is done, and when.

#ifndef PIPEC_DIALECT_PIPE_TRANSFORMS_IMAGEPASSES_H
#define PIPEC_DIALECT_PIPE_TRANSFORMS_IMAGEPASSES_H

#include "mlir/Pass/Pass.h"

namespace pipec {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h.inc"

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_TRANSFORMS_IMAGEPASSES_H
