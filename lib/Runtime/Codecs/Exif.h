// The EXIF orientation of an image.

#ifndef PIPEC_RUNTIME_CODECS_EXIF_H
#define PIPEC_RUNTIME_CODECS_EXIF_H

#include <string_view>

namespace pipec::runtime {

/// How the stored image is turned to be shown: first reversed along its axes, then transposed.
struct Orientation {
  bool reverseRows = false;
  bool reverseColumns = false;
  bool transpose = false;
};

/// What opens EXIF data in a JPEG, and in some PNGs.
constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

/// Reads EXIF data, with or without its prefix. A missing, damaged or invalid tag means "as
/// stored".
Orientation readOrientation(std::string_view exif);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_EXIF_H
