// Generated images for the tests, and short ways to decode them.

#ifndef PIPEC_TEST_UNIT_IMAGES_FIXTURES_H
#define PIPEC_TEST_UNIT_IMAGES_FIXTURES_H

#include "pipec/Runtime/Codecs/Image.h"

#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <jpeglib.h>

namespace pipec::runtime::test {

/// HWC samples, widened to int.
struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  std::vector<int> samples;

  int at(int64_t y, int64_t x, int64_t c) const { return samples[(y * width + x) * channels + c]; }
  Picture crop(const ImageWindow &window) const;
  bool operator==(const Picture &) const = default;
};

std::ostream &operator<<(std::ostream &stream, const Picture &picture);
std::string describe(const ImageWindow &window);

int64_t drawInteger(std::mt19937 &random, int64_t low, int64_t high);
/// Every other extent is at most 3.
ImageWindow drawWindow(std::mt19937 &random, int64_t height, int64_t width);
/// Patches that are flat, smooth and noisy, so that blocks of every length occur.
Picture makePicture(int64_t height, int64_t width, int64_t channels, unsigned seed = 0);

struct JpegStyle {
  J_COLOR_SPACE colorSpace = JCS_YCbCr;
  int horizontalSampling = 1;
  int verticalSampling = 1;
  int quality = 90;
  int restartInterval = 0;
  bool progressive = false;
  bool scanPerComponent = false;
  bool arithmetic = false;
  bool optimized = false;
};

std::string encodeJpeg(const Picture &picture, const JpegStyle &style = {});
/// A plain, whole decode by libjpeg, to gray, RGB or CMYK.
Picture decodeWithLibjpeg(const std::string &data, int reduction = 1);
/// What indexJpeg writes.
std::string indexed(std::string_view jpeg);
/// Inserts a segment after the start marker.
std::string withSegment(const std::string &jpeg, int marker, const std::string &payload);
/// A TIFF structure that holds another tag, and then the orientation.
std::string makeExif(int orientation, bool bigEndian);

Picture decode(std::string_view data, const DecodeOptions &options = {},
               std::optional<ImageWindow> window = std::nullopt);
/// The message of the ImageError that decoding throws, or "no error".
std::string errorOf(std::string_view data, const DecodeOptions &options = {},
                    std::optional<ImageWindow> window = std::nullopt);

} // namespace pipec::runtime::test

#endif // PIPEC_TEST_UNIT_IMAGES_FIXTURES_H
