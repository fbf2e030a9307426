// The targets for what pipec decodes of images itself: JPEG's entropy code, BMP and EXIF.

#include "Codecs/Exif.h"
#include "Codecs/JpegHook.h"
#include "Fuzz.h"
#include "pipec/Runtime/Codecs/Image.h"

#include <algorithm>
#include <vector>

namespace pipec::fuzz {
namespace {

using namespace runtime;
using Pixels = std::optional<std::vector<uint8_t>>;

/// The first five bytes of an input choose the options and a window.
class Decoding {
public:
  explicit Decoding(std::string_view input) {
    size_t flags = takeChoice(input);
    options = {static_cast<int>(flags % 4) + 1, (flags & 4) == 0, (flags & 8) != 0,
               (flags & 16) != 0, /*maxPixels=*/1 << 13};
    for (int64_t &choice : choices)
      choice = static_cast<int64_t>(takeChoice(input));
    data = input;
  }

  Pixels whole() const {
    return decode([](ImageSize size) { return ImageWindow{0, 0, size.height, size.width}; });
  }

  Pixels window() const {
    return decode([&](ImageSize size) { return windowIn(size); });
  }

  /// Pushing a crop into the decoder may hide an error, but neither adds one nor changes a pixel.
  void requireWindowOf(const std::vector<uint8_t> &all) const {
    ImageSize size = readImageSize(data, options);
    ImageWindow box = windowIn(size);
    std::vector<uint8_t> cropped;
    for (int64_t y = box.y; y < box.y + box.height; ++y)
      std::copy_n(all.begin() + (y * size.width + box.x) * pixelBytes(), box.width * pixelBytes(),
                  std::back_inserter(cropped));
    require(window() == cropped, "a window equals that part of the whole");
  }

  /// Finding entry points fails just when a whole decode does, and they change no pixel.
  void requireSameFromEntryPoints(const Pixels &all) const {
    std::vector<char> indexed;
    try {
      if (!canIndexJpeg(data))
        return;
      indexJpeg(data, options, [&](int64_t bytes) {
        indexed.resize(bytes);
        return indexed.data();
      });
    } catch (const ImageError &) {
      return require(!all, "a sound file has entry points");
    }
    require(all.has_value(), "a damaged file has no entry points");
    Decoding again = *this;
    again.data = {indexed.data(), indexed.size()};
    again.options.isIndexed = true;
    require(again.window() == window(), "entry points change no pixel");
  }

  std::string_view data;

private:
  int64_t pixelBytes() const { return options.channels * (options.sixteenBit ? 2 : 1); }

  ImageWindow windowIn(ImageSize size) const {
    int64_t y = choices[0] % size.height, x = choices[1] % size.width;
    return {y, x, 1 + choices[2] % (size.height - y), 1 + choices[3] % (size.width - x)};
  }

  template <typename Choose>
  Pixels decode(Choose choose) const {
    try {
      ImageWindow box = choose(readImageSize(data, options));
      std::vector<uint8_t> pixels(box.height * box.width * pixelBytes());
      decodeImage(data, options, box, pixels.data());
      return pixels;
    } catch (const ImageError &) {
      return std::nullopt;
    }
  }

  DecodeOptions options;
  int64_t choices[4] = {};
};

bool fuzzJpeg(std::string_view input) {
  Decoding decoding(input);
  if (!decoding.data.starts_with("\xFF\xD8"))
    return false;
  Pixels own = decoding.whole();
  decoding.requireSameFromEntryPoints(own);
  if (!own) {
    decoding.window();
    return false;
  }
  decoding.requireWindowOf(*own);
  allowMcuHook(false);
  Pixels library = decoding.whole();
  allowMcuHook(true);
  require(!library || library == own, "both entropy decoders give the same pixels");
  return true;
}

bool fuzzBmp(std::string_view input) {
  Decoding decoding(input);
  Pixels whole = decoding.data.starts_with("BM") ? decoding.whole() : std::nullopt;
  if (whole)
    decoding.requireWindowOf(*whole);
  return whole.has_value();
}

bool fuzzExif(std::string_view input) {
  Orientation found = readOrientation(input);
  return found.reverseRows || found.reverseColumns || found.transpose;
}

const Registration kTargets[] = {{"jpeg", fuzzJpeg}, {"bmp", fuzzBmp}, {"exif", fuzzExif}};

} // namespace
} // namespace pipec::fuzz
