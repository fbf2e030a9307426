// Tells a codec's lack of memory from damage to its image.

#ifndef PIPEC_RUNTIME_CORE_CODEC_MEMORY_H
#define PIPEC_RUNTIME_CORE_CODEC_MEMORY_H

#include "pipec/Runtime/Codecs/Image.h"

#include <cerrno>
#include <new>

namespace pipec::runtime {

/// libwebp and libspng call an image corrupt when they run out of memory, and `ignore_errors` would
/// skip it. This throws `std::bad_alloc` in place of such an ImageError.
template <typename Work>
auto runCodec(Work work) {
  errno = 0;
  try {
    return work();
  } catch (const ImageError &) {
    if (errno == ENOMEM)
      throw std::bad_alloc();
    throw;
  }
}

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CODEC_MEMORY_H
