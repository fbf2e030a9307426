// Decoding of images, whose format is told by their first bytes.

#ifndef PIPEC_RUNTIME_CODECS_IMAGE_H
#define PIPEC_RUNTIME_CODECS_IMAGE_H

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>

namespace pipec::runtime {

/// Says what is wrong with an image's bytes. The caller adds which file they came from.
class ImageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct DecodeOptions {
  int channels = 3;        ///< 1 (gray), 2 (gray, alpha), 3 (RGB) or 4 (RGBA).
  bool exif = true;        ///< Apply the EXIF orientation.
  bool raw = false;        ///< Give palette indices and stored values, unscaled.
  bool sixteenBit = false; ///< Write u16 samples rather than u8.
  int64_t maxPixels = int64_t{1} << 28;
  /// The data is what indexJpeg wrote. That is trusted, so it must never come from a file.
  bool isIndexed = false;
  /// If set, counts the blocks that pipec's entropy decoder reads.
  int64_t *jpegBlocks = nullptr;
};

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;
};

/// A rectangle of the image as it is shown, that is, after its orientation is applied.
struct ImageWindow {
  int64_t y = 0;
  int64_t x = 0;
  int64_t height = 0;
  int64_t width = 0;
};

/// Reads the header alone. Throws ImageError.
ImageSize readImageSize(std::string_view data, const DecodeOptions &options);

/// Writes `window` as contiguous HWC samples, equal to that part of a whole decode. Throws
/// ImageError.
void decodeImage(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
                 void *pixels);

bool isJpeg(std::string_view data);

/// Whether the data is a JPEG that pipec's own entropy decoder reads. Throws ImageError.
bool canIndexJpeg(std::string_view data);

/// Rewrites such a JPEG with entry points, from which a window decodes without the blocks before
/// it, to what `allocate` gives for its size. Throws the ImageError that a whole decode would.
void indexJpeg(std::string_view data, const DecodeOptions &options,
               const std::function<char *(int64_t)> &allocate);

/// A JPEG's inverse DCT can divide its sides by 2, 4 or this.
constexpr int kMostReduction = 8;

/// As decodeImage, for a JPEG whose stored sides are divided by `reduction` and rounded up.
/// `window` counts reduced pixels.
void decodeReducedJpeg(std::string_view data, const DecodeOptions &options, int reduction,
                       const ImageWindow &window, void *pixels);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_IMAGE_H
