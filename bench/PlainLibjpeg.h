// Windows of JPEGs, decoded with nothing but libjpeg-turbo.

#ifndef PIPEC_BENCH_PLAINLIBJPEG_H
#define PIPEC_BENCH_PLAINLIBJPEG_H

#include "pipec/Runtime/Codecs/Image.h"

#include <cmath>
#include <cstdio>
#include <random>
#include <string>

#include <jpeglib.h>

namespace pipec::bench {

/// A window of a random resized crop.
inline runtime::ImageWindow drawWindow(runtime::ImageSize size, std::mt19937 &random) {
  using Real = std::uniform_real_distribution<double>;
  using Integer = std::uniform_int_distribution<int64_t>;
  for (int attempt = 0; attempt < 10; ++attempt) {
    double area = static_cast<double>(size.height * size.width) * Real(0.08, 1)(random);
    double ratio = std::exp(Real(std::log(0.75), -std::log(0.75))(random));
    int64_t height = std::lround(std::sqrt(area / ratio));
    int64_t width = std::lround(std::sqrt(area * ratio));
    if (height > 0 && width > 0 && height <= size.height && width <= size.width)
      return {Integer(0, size.height - height)(random), Integer(0, size.width - width)(random),
              height, width};
  }
  return {0, 0, size.height, size.width};
}

/// The least work that libjpeg-turbo's public interface can do for a window.
inline void decodeWithLibjpeg(const std::string &data, const runtime::ImageWindow &window,
                              uint8_t *pixels) {
  jpeg_error_mgr errors;
  jpeg_decompress_struct info;
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const uint8_t *>(data.data()), data.size());
  jpeg_read_header(&info, TRUE);
  jpeg_start_decompress(&info);
  JDIMENSION x = window.x, width = window.width;
  jpeg_crop_scanline(&info, &x, &width);
  jpeg_skip_scanlines(&info, window.y);
  for (int64_t y = 0; y < window.height; ++y) {
    JSAMPROW row = pixels + y * width * info.output_components;
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_destroy_decompress(&info);
}

} // namespace pipec::bench

#endif // PIPEC_BENCH_PLAINLIBJPEG_H
