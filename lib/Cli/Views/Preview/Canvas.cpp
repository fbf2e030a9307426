// Draws rectangles and text, and encodes with libspng.

#include "Views/Preview/Canvas.h"

#include "Views/Preview/Font.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Runtime/Kernels/Resize.h"

#include <spng.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace pipec::cli {

static_assert(sizeof(Colour) == 3, "the pixels are handed on as bytes");

void Canvas::fill(int64_t left, int64_t top, int64_t columns, int64_t rows, Colour colour) {
  for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + rows, height); ++y)
    for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + columns, width); ++x)
      pixels[y * width + x] = colour;
}

void Canvas::paste(int64_t left, int64_t top, const Canvas &other) {
  for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + other.height, height); ++y)
    for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + other.width, width); ++x)
      pixels[y * width + x] = other.pixels[(y - top) * other.width + x - left];
}

void Canvas::write(int64_t left, int64_t top, std::string_view text, int scale, Colour colour) {
  for (char glyph : toGlyphs(text)) {
    for (int y = 0; y < kGlyphHeight; ++y)
      for (int x = 0; x < kGlyphWidth; ++x)
        if (hasDot(glyph, x, y))
          fill(left + x * scale, top + y * scale, scale, scale, colour);
    left += kAdvance * scale;
  }
}

Canvas Canvas::resized(int64_t newWidth, int64_t newHeight, bool blends) const {
  Canvas result(newWidth, newHeight);
  if (blends && (newWidth < width || newHeight < height)) {
    runtime::resize(reinterpret_cast<const uint8_t *>(pixels.data()),
                    reinterpret_cast<uint8_t *>(result.pixels.data()),
                    {3, height, width, 3 * width, newHeight, newWidth},
                    runtime::ResizeFilter::Bilinear);
    return result;
  }
  for (int64_t y = 0; y < newHeight; ++y) {
    const Colour *row = &pixels[(2 * y + 1) * height / (2 * newHeight) * width];
    for (int64_t x = 0; x < newWidth; ++x)
      result.pixels[y * newWidth + x] = row[(2 * x + 1) * width / (2 * newWidth)];
  }
  return result;
}

std::string Canvas::encodePng() const {
  auto check = [](int status) {
    if (status != SPNG_OK)
      throw Error(ErrorKind::Data,
                  std::string("cannot encode the sheet: ") + spng_strerror(status));
  };
  std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> encoder(spng_ctx_new(SPNG_CTX_ENCODER),
                                                              spng_ctx_free);
  if (!encoder)
    throw std::bad_alloc();
  spng_ihdr header{.width = static_cast<uint32_t>(width),
                   .height = static_cast<uint32_t>(height),
                   .bit_depth = 8,
                   .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
  check(spng_set_option(encoder.get(), SPNG_ENCODE_TO_BUFFER, 1));
  // Photographs gain little from more effort.
  check(spng_set_option(encoder.get(), SPNG_IMG_COMPRESSION_LEVEL, 2));
  check(spng_set_ihdr(encoder.get(), &header));
  check(spng_encode_image(encoder.get(), pixels.data(), pixels.size() * sizeof(Colour),
                          SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = SPNG_OK;
  std::unique_ptr<void, decltype(&std::free)> bytes(
      spng_get_png_buffer(encoder.get(), &size, &status), std::free);
  check(status);
  return {static_cast<const char *>(bytes.get()), size};
}

} // namespace pipec::cli
