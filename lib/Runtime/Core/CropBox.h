// Draws the box of a random resized crop.

#ifndef PIPEC_RUNTIME_CORE_CROP_BOX_H
#define PIPEC_RUNTIME_CORE_CROP_BOX_H

#include "pipec/Runtime/Codecs/Image.h"

namespace pipec::runtime {

struct Bounds {
  double min = 0;
  double max = 0;
};

/// Follows torchvision's RandomResizedCrop: `scale` bounds the share of the area, and `ratio` the
/// width over the height. Throws Error.
ImageWindow drawCropBox(uint64_t key, ImageSize image, Bounds scale, Bounds ratio);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CROP_BOX_H
