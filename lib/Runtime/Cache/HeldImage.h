// An image in the form that a cache in memory holds it in. It is a string to the rest of a loader.

#ifndef PIPEC_RUNTIME_CACHE_HELD_IMAGE_H
#define PIPEC_RUNTIME_CACHE_HELD_IMAGE_H

#include "pipec/Runtime/Codecs/Image.h"

#include <cstring>

namespace pipec::runtime {

/// The string is this header, then the pixels, then the encoded image. Either may be missing.
struct HeldHeader {
  /// Zero if the image has not been found sound, and is then its file as it was.
  ImageSize size;
  int64_t pixelBytes = 0;
  bool isIndexed = false;
};

struct HeldImage : HeldHeader {
  static HeldImage read(std::string_view held) {
    HeldImage image;
    std::memcpy(static_cast<HeldHeader *>(&image), held.data(), sizeof(HeldHeader));
    held.remove_prefix(sizeof(HeldHeader));
    image.pixels = image.pixelBytes > 0 ? held.data() : nullptr;
    image.encoded = held.substr(image.pixelBytes);
    return image;
  }

  static HeldImage ofFile(std::string_view file) { return {{}, nullptr, file}; }

  bool isSound() const { return size.height > 0; }

  const char *pixels = nullptr;
  std::string_view encoded;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_HELD_IMAGE_H
