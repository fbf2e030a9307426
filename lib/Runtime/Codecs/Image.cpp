// Tells an image's format by its first bytes, and hands it to that format's decoder.

#include "pipec/Runtime/Codecs/Image.h"

#include "Formats.h"

#include <algorithm>
#include <string>

namespace pipec::runtime {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view magic; ///< '?' stands for any byte.
  decltype(&readJpegHeader) readHeader = nullptr;
  decltype(&decodeJpeg) decode = nullptr;
};

constexpr Format kFormats[] = {
    {"JPEG", "\xFF\xD8\xFF", readJpegHeader, decodeJpeg},
    {"PNG", "\x89PNG\r\n\x1A\n", readPngHeader, decodePng},
    {"WebP", "RIFF????WEBP", readWebpHeader, decodeWebp},
    {"GIF", "GIF8?a"},
    {"BMP", "BM????\0\0\0\0"sv, readBmpHeader, decodeBmp},
    {"TIFF", "II*\0"sv},
    {"TIFF", "MM\0*"sv},
    {"AVIF", "????ftypavi"},
    {"HEIF", "????ftyphe"},
    {"HEIF", "????ftypmif1"},
    {"JPEG 2000", "\0\0\0\x0CjP  "sv},
    {"JPEG 2000", "\xFF\x4F\xFF\x51"},
    {"JPEG XL", "\0\0\0\x0CJXL "sv},
    {"JPEG XL", "\xFF\x0A"},
    {"Photoshop", "8BPS"},
    {"OpenEXR", "v/1\x01"},
    {"SVG", "<svg"},
    {"PDF", "%PDF"},
};

bool startsWith(std::string_view data, std::string_view magic) {
  return data.size() >= magic.size() &&
         std::equal(magic.begin(), magic.end(), data.begin(),
                    [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

/// The first bytes as a quoted string, in which an error page or a Git LFS pointer is easy to spot.
std::string quoteStart(std::string_view data) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "\"";
  for (unsigned char byte : data.substr(0, 24)) {
    if (byte >= ' ' && byte <= '~')
      text += static_cast<char>(byte);
    else
      text += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text + '"';
}

const Format &formatOf(std::string_view data) {
  if (data.empty())
    throw ImageError("the image is empty (0 bytes)");
  for (const Format &format : kFormats) {
    if (!startsWith(data, format.magic))
      continue;
    if (!format.decode)
      throw ImageError("the image is in the " + std::string(format.name) +
                       " format, which is not supported; convert it to JPEG or PNG");
    return format;
  }
  throw ImageError("the data is not a JPEG, PNG, WebP or BMP image: it starts with " +
                   quoteStart(data));
}

} // namespace

ImageSize checkedSize(const ImageHeader &header, const DecodeOptions &options) {
  auto [height, width] = header.stored;
  if (height * width > options.maxPixels)
    throw ImageError("the image claims " + std::to_string(width) + " x " + std::to_string(height) +
                     " pixels, more than the limit of " + std::to_string(options.maxPixels) +
                     "; --max-pixels raises the limit");
  return options.exif && header.orientation.transpose ? ImageSize{width, height} : header.stored;
}

ImageSize readImageSize(std::string_view data, const DecodeOptions &options) {
  return checkedSize(formatOf(data).readHeader(data), options);
}

bool isJpeg(std::string_view data) { return startsWith(data, kFormats[0].magic); }

void decodeImage(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
                 void *pixels) {
  formatOf(data).decode(data, options, window, pixels);
}

} // namespace pipec::runtime
