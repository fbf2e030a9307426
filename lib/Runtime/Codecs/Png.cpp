// Decodes PNG. libspng inflates and unfilters; palettes, small depths and colour keys are expanded
// here, for the window alone.

#include "Formats.h"
#include "WindowWriter.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <spng.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>

namespace pipec::runtime {
namespace {

/// Bounds what compressed text and colour profiles may inflate to.
constexpr size_t kMaxMetadataBytes = size_t{256} << 20;

void check(int status) {
  if (status == SPNG_EMEM)
    throw std::bad_alloc();
  if (status == SPNG_IO_EOF || status == SPNG_EOF)
    throw ImageError("the PNG is cut short");
  if (status == SPNG_ECHUNK_LIMITS)
    throw ImageError("the PNG's metadata is larger than the limit of " +
                     std::to_string(kMaxMetadataBytes >> 20) + " MiB");
  if (status != SPNG_OK)
    throw ImageError(std::string("the PNG is corrupt: ") + spng_strerror(status));
}

/// The eXIf chunk may follow the pixels, where libspng looks only once it has decoded them.
std::string_view findExif(std::string_view data) {
  constexpr size_t kSignatureBytes = 8, kFrameBytes = 12;
  for (size_t offset = kSignatureBytes; offset + kFrameBytes <= data.size();) {
    size_t length = 0;
    for (unsigned char byte : data.substr(offset, 4))
      length = length << 8 | byte;
    std::string_view type = data.substr(offset + 4, 4);
    if (type == "eXIf")
      return data.substr(offset + 8, length);
    if (type == "IEND")
      break;
    offset += length + kFrameBytes;
  }
  return {};
}

class PngDecoder {
public:
  explicit PngDecoder(std::string_view data) : context(spng_ctx_new(0), spng_ctx_free) {
    if (!context)
      throw std::bad_alloc();
    check(spng_set_png_buffer(context.get(), data.data(), data.size()));
    check(spng_set_chunk_limits(context.get(), kMaxMetadataBytes, kMaxMetadataBytes));
    check(spng_get_ihdr(context.get(), &ihdr));
    header = {{ihdr.height, ihdr.width}, readOrientation(findExif(data))};
  }

  void decode(const WindowWriter &writer, bool raw) {
    thread_local ScratchBuffer buffer;
    size_t bytes = 0;
    check(spng_decoded_image_size(context.get(), SPNG_FMT_PNG, &bytes));
    image = buffer.reserve<uint8_t>(bytes);
    rowBytes = bytes / ihdr.height;
    // The passes of an interlaced image are or-ed into the bytes that they share.
    if (ihdr.interlace_method != 0 && ihdr.bit_depth < 8)
      std::memset(image, 0, bytes);
    check(spng_decode_image(context.get(), image, bytes, SPNG_FMT_PNG, 0));
    hasTransparency = !raw && spng_get_trns(context.get(), &transparency) == SPNG_OK;

    bool hasPalette = ihdr.color_type == SPNG_COLOR_TYPE_INDEXED && !raw;
    if (hasPalette || ihdr.bit_depth < 8)
      writeThroughTable(writer, hasPalette ? readPalette() : grayLevels(raw), raw ? 1 : 4);
    else if (ihdr.bit_depth == 8)
      writeSamples<uint8_t>(writer);
    else
      writeSamples<uint16_t>(writer);
  }

  ImageHeader header;

private:
  using Rgba = std::array<uint8_t, 4>;
  using ColorTable = std::array<Rgba, 256>;

  /// An index past the palette's end is opaque black.
  ColorTable readPalette() const {
    spng_plte palette{};
    check(spng_get_plte(context.get(), &palette));
    ColorTable table;
    for (uint32_t i = 0; i < table.size(); ++i) {
      spng_plte_entry color = i < palette.n_entries ? palette.entries[i] : spng_plte_entry{};
      bool hasAlpha = hasTransparency && i < transparency.n_type3_entries;
      table[i] = {color.red, color.green, color.blue,
                  hasAlpha ? transparency.type3_alpha[i] : uint8_t{255}};
    }
    return table;
  }

  ColorTable grayLevels(bool raw) const {
    ColorTable table{};
    int white = (1 << ihdr.bit_depth) - 1;
    for (int i = 0; i <= white; ++i) {
      auto level = static_cast<uint8_t>(raw ? i : i * 255 / white);
      bool isKey = hasTransparency && i == transparency.gray;
      table[i] = {level, level, level, static_cast<uint8_t>(isKey ? 0 : 255)};
    }
    return table;
  }

  /// For pixels of at most one byte. Passes on the first `channels` values of each colour.
  void writeThroughTable(const WindowWriter &writer, const ColorTable &table, int channels) const {
    const ImageWindow &window = writer.storedWindow();
    auto *expanded = rowBuffer().reserve<uint8_t>(window.width * sizeof(Rgba));
    int depth = ihdr.bit_depth;
    for (int64_t y = window.y; y < window.y + window.height; ++y) {
      const uint8_t *row = image + y * rowBytes;
      for (int64_t x = 0; x < window.width; ++x) {
        int64_t bit = (window.x + x) * depth;
        int index = row[bit / 8] >> (8 - depth - bit % 8) & ((1 << depth) - 1);
        std::memcpy(expanded + x * channels, table[index].data(), sizeof(Rgba));
      }
      writer.writeRow(y, expanded, channels);
    }
  }

  template <typename T>
  void writeSamples(const WindowWriter &writer) const {
    const ImageWindow &window = writer.storedWindow();
    auto channels = static_cast<int>(rowBytes / sizeof(T) / ihdr.width);
    for (int64_t y = window.y; y < window.y + window.height; ++y) {
      const T *row = reinterpret_cast<const T *>(image + y * rowBytes) + window.x * channels;
      if (hasTransparency)
        writer.writeRow(y, addAlphaFromKey(row, window.width, channels), channels + 1);
      else
        writer.writeRow(y, row, channels);
    }
  }

  /// A gray or RGB image may name one colour that is transparent.
  template <typename T>
  const T *addAlphaFromKey(const T *row, int64_t width, int channels) const {
    const uint16_t key[] = {channels == 1 ? transparency.gray : transparency.red,
                            transparency.green, transparency.blue};
    T *expanded = rowBuffer().reserve<T>(width * (channels + 1));
    for (int64_t x = 0; x < width; ++x, row += channels) {
      T *alpha = std::copy_n(row, channels, expanded + x * (channels + 1));
      *alpha = std::equal(row, row + channels, key) ? 0 : static_cast<T>(~0U);
    }
    return expanded;
  }

  static ScratchBuffer &rowBuffer() {
    thread_local ScratchBuffer buffer;
    return buffer;
  }

  std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> context;
  spng_ihdr ihdr{};
  spng_trns transparency{};
  bool hasTransparency = false;
  uint8_t *image = nullptr;
  size_t rowBytes = 0;
};

} // namespace

ImageHeader readPngHeader(std::string_view data) { return PngDecoder(data).header; }

void decodePng(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
               void *pixels) {
  PngDecoder decoder(data);
  WindowWriter writer(decoder.header, options, window, pixels);
  if (!writer.isEmpty())
    decoder.decode(writer, options.raw);
}

} // namespace pipec::runtime
