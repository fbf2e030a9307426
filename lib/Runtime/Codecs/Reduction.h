// How to get a window of a JPEG to a smaller size by way of a reduced decode.

#ifndef PIPEC_RUNTIME_CODECS_REDUCTION_H
#define PIPEC_RUNTIME_CODECS_REDUCTION_H

#include "pipec/Runtime/Codecs/Image.h"
#include "pipec/Runtime/Kernels/Resize.h"

namespace pipec::runtime {

/// The greatest divisor of its sides that leaves the window at least as large as the target.
int chooseReduction(const ImageWindow &window, ImageSize target);

/// The pixels of the reduced image that cover a window, whose edges may fall inside them.
struct ReducedView {
  ImageSize image; ///< The whole reduced image, as it is shown.
  ImageWindow window;
  Inset rowInset, columnInset;
};

/// `window` counts the pixels of the full image. Throws ImageError.
ReducedView viewReduced(std::string_view jpeg, const DecodeOptions &options, int reduction,
                        const ImageWindow &window);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_REDUCTION_H
