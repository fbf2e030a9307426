// Maps a window to the stored image, and converts pixels as Pillow does.

#include "WindowWriter.h"

#include <cstring>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

namespace pipec::runtime {
namespace {

void checkWindow(const ImageWindow &window, ImageSize size) {
  auto fits = [](int64_t start, int64_t extent, int64_t limit) {
    return start >= 0 && extent >= 0 && extent <= limit - start;
  };
  if (!fits(window.y, window.height, size.height) || !fits(window.x, window.width, size.width))
    throw ImageError("a window of " + std::to_string(window.width) + " x " +
                     std::to_string(window.height) + " pixels at x = " + std::to_string(window.x) +
                     ", y = " + std::to_string(window.y) + " does not fit in an image of " +
                     std::to_string(size.width) + " x " + std::to_string(size.height));
}

/// ITU-R BT.601, in 16-bit fixed point.
template <typename T>
T luma(const T *rgb) {
  return static_cast<T>((rgb[0] * 19595U + rgb[1] * 38470U + rgb[2] * 7471U + 0x8000U) >> 16);
}

[[noreturn]] void throwTooLarge(unsigned value) {
  throw ImageError("the image stores the value " + std::to_string(value) +
                   ", which does not fit in u8; decode it with dtype = u16");
}

template <typename To, typename From>
To convertSample(From value, bool raw) {
  if constexpr (sizeof(To) > sizeof(From)) {
    return static_cast<To>(raw ? value : value * 257);
  } else if constexpr (sizeof(To) < sizeof(From)) {
    if (raw && value > 255)
      throwTooLarge(value);
    return static_cast<To>(raw ? value : (value + 128) / 257);
  } else {
    return value;
  }
}

} // namespace

WindowWriter::WindowWriter(const ImageHeader &header, const DecodeOptions &options,
                           const ImageWindow &window, void *pixels)
    : options(options), stored(window), pixels(pixels), rowStep(window.width * options.channels),
      columnStep(options.channels) {
  if (options.channels < 1 || options.channels > 4)
    throw ImageError("an image has 1 to 4 channels, not " + std::to_string(options.channels));
  checkWindow(window, checkedSize(header, options));

  Orientation orientation = options.exif ? header.orientation : Orientation{};
  if (orientation.transpose) {
    stored = {window.x, window.y, window.width, window.height};
    std::swap(rowStep, columnStep);
  }
  if (orientation.reverseRows) {
    stored.y = header.stored.height - stored.y - stored.height;
    origin += (stored.height - 1) * rowStep;
    rowStep = -rowStep;
  }
  if (orientation.reverseColumns) {
    stored.x = header.stored.width - stored.x - stored.width;
    origin += (stored.width - 1) * columnStep;
    columnStep = -columnStep;
  }
}

template <typename From, typename To>
void WindowWriter::convertRow(int64_t y, const From *samples, int channels) const {
  To *row = static_cast<To *>(pixels) + origin + (y - stored.y) * rowStep;
  // Copies, since for all the compiler knows a store of a byte changes any member.
  int wanted = options.channels;
  bool raw = options.raw;
  int64_t step = columnStep, width = stored.width;

  if (std::is_same_v<From, To> && channels == wanted && step == wanted) {
    std::memcpy(row, samples, width * wanted * sizeof(To));
    return;
  }
  bool hasColor = channels >= 3, hasAlpha = channels % 2 == 0;
  for (int64_t x = 0; x < width; ++x) {
    const From *from = samples + x * channels;
    To *to = row + x * step;
    if (wanted >= 3) {
      for (int c = 0; c < 3; ++c)
        to[c] = convertSample<To>(from[hasColor ? c : 0], raw);
    } else {
      to[0] = convertSample<To>(hasColor ? luma(from) : from[0], raw);
    }
    if (wanted % 2 == 0)
      to[wanted - 1] =
          hasAlpha ? convertSample<To>(from[channels - 1], raw) : std::numeric_limits<To>::max();
  }
}

void WindowWriter::writeRow(int64_t y, const uint8_t *samples, int channels) const {
  if (options.sixteenBit)
    convertRow<uint8_t, uint16_t>(y, samples, channels);
  else
    convertRow<uint8_t, uint8_t>(y, samples, channels);
}

void WindowWriter::writeRow(int64_t y, const uint16_t *samples, int channels) const {
  if (options.sixteenBit)
    convertRow<uint16_t, uint16_t>(y, samples, channels);
  else
    convertRow<uint16_t, uint8_t>(y, samples, channels);
}

} // namespace pipec::runtime
