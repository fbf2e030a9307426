// An RGB image that can be drawn on, and saved as a PNG.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_CANVAS_H
#define PIPEC_CLI_VIEWS_PREVIEW_CANVAS_H

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pipec::cli {

using Colour = std::array<uint8_t, 3>;

/// What is drawn past an edge is left out.
class Canvas {
public:
  Canvas(int64_t width, int64_t height, Colour colour = {})
      : width(width), height(height), pixels(width * height, colour) {}

  void fill(int64_t left, int64_t top, int64_t columns, int64_t rows, Colour colour);
  void paste(int64_t left, int64_t top, const Canvas &other);
  /// Each dot of the font becomes a square of `scale` pixels a side.
  void write(int64_t left, int64_t top, std::string_view text, int scale, Colour colour);

  /// With `blends`, a smaller copy is antialiased. Any other takes the nearest pixels.
  Canvas resized(int64_t newWidth, int64_t newHeight, bool blends) const;

  std::string encodePng() const;

  int64_t width, height;
  std::vector<Colour> pixels;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_CANVAS_H
