// Turns decoded rows into the caller's pixels: window, orientation, channels and sample type.

#ifndef PIPEC_RUNTIME_CODECS_WINDOWWRITER_H
#define PIPEC_RUNTIME_CODECS_WINDOWWRITER_H

#include "Formats.h"

#include <cstdint>

namespace pipec::runtime {

class WindowWriter {
public:
  /// Throws if the image is too large, or if the window or the channel count is not valid.
  WindowWriter(const ImageHeader &header, const DecodeOptions &options, const ImageWindow &window,
               void *pixels);

  /// The part of the stored image that shows in the window.
  const ImageWindow &storedWindow() const { return stored; }
  bool isEmpty() const { return stored.height == 0 || stored.width == 0; }

  /// Takes row `y` of the stored image, from the stored window's first column on. One to four
  /// `channels` are gray, gray and alpha, RGB, and RGBA.
  void writeRow(int64_t y, const uint8_t *samples, int channels) const;
  void writeRow(int64_t y, const uint16_t *samples, int channels) const;

private:
  template <typename From, typename To>
  void convertRow(int64_t y, const From *samples, int channels) const;

  DecodeOptions options;
  ImageWindow stored;
  void *pixels;
  // In samples of the output: where the stored window's first pixel goes, and its neighbours.
  int64_t origin = 0;
  int64_t rowStep = 0;
  int64_t columnStep = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_WINDOWWRITER_H
