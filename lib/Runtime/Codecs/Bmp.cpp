// Decodes BMP: palettes, run lengths and bit fields, under the Windows headers and that of
// OS/2 1.x.

#include "Formats.h"
#include "WindowWriter.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr const char *kCutShort = "the BMP is cut short";
constexpr int64_t kFileHeaderBytes = 14, kCoreHeaderBytes = 12, kInfoHeaderBytes = 40;

enum Compression : uint32_t { None, Runs8, Runs4, BitFields, AlphaBitFields = 6 };

using Rgba = std::array<uint8_t, 4>;

[[noreturn]] void throwUnsupported(const std::string &what) {
  throw ImageError("the BMP is corrupt or of an unsupported kind: it has " + what);
}

class BmpDecoder {
public:
  explicit BmpDecoder(std::string_view data)
      : data(data), pixelsAt(read(10, 4)), headerBytes(read(kFileHeaderBytes, 4)),
        isCore(headerBytes == kCoreHeaderBytes), depth(read(isCore ? 24 : 28, 2)),
        compression(isCore ? None : read(30, 4)) {
    if (!isCore && headerBytes < kInfoHeaderBytes)
      throwUnsupported("a header of " + std::to_string(headerBytes) + " bytes");
    auto side = [&](int64_t coreAt, int64_t at) -> int64_t {
      return isCore ? int64_t{read(coreAt, 2)} : static_cast<int32_t>(read(at, 4));
    };
    int64_t width = side(18, 18), height = side(20, 22);
    if (width <= 0 || height == 0)
      throwUnsupported(std::to_string(width) + " x " + std::to_string(height) + " pixels");
    isTopDown = height < 0;
    header.stored = {std::abs(height), width};
  }

  void decode(const WindowWriter &writer, bool raw) {
    checkKind();
    int64_t stride = (header.stored.width * depth + 31) / 32 * 4;
    const uint8_t *rows = nullptr;
    if (compression == Runs8 || compression == Runs4) {
      rows = expandRuns();
      stride = header.stored.width;
    } else {
      // The last row may lack its padding.
      rows = bytesAt(pixelsAt,
                     (header.stored.height - 1) * stride + (header.stored.width * depth + 7) / 8);
    }
    if (depth <= 8)
      readPalette(raw);
    else
      readMasks();

    thread_local ScratchBuffer buffer;
    const ImageWindow &window = writer.storedWindow();
    auto *expanded = buffer.reserve<Rgba>(window.width);
    for (int64_t y = window.y; y < window.y + window.height; ++y) {
      const uint8_t *row = rows + (isTopDown ? y : header.stored.height - 1 - y) * stride;
      for (int64_t x = 0; x < window.width; ++x)
        expanded[x] = readPixel(row, window.x + x);
      writer.writeRow(y, expanded->data(), 4);
    }
  }

  ImageHeader header;

private:
  const uint8_t *bytesAt(int64_t offset, int64_t count) const {
    if (count > std::ssize(data) - offset)
      throw ImageError(kCutShort);
    return reinterpret_cast<const uint8_t *>(data.data()) + offset;
  }

  uint32_t read(int64_t offset, int bytes) const {
    uint32_t value = 0;
    std::memcpy(&value, bytesAt(offset, bytes), bytes);
    return value;
  }

  void checkKind() const {
    bool hasFields = compression == BitFields || compression == AlphaBitFields;
    if (compression == None ? depth != 24 && (!std::has_single_bit(depth) || depth > 32)
        : hasFields
            ? depth != 16 && depth != 24 && depth != 32
            : !(compression == Runs8 && depth == 8) && !(compression == Runs4 && depth == 4))
      throwUnsupported(std::to_string(depth) + " bits a pixel and the compression " +
                       std::to_string(compression));
  }

  /// An index past the palette's end is opaque black.
  void readPalette(bool raw) {
    int64_t start = kFileHeaderBytes + headerBytes, entryBytes = isCore ? 3 : 4;
    int64_t used = isCore ? 0 : read(46, 4);
    int64_t count = std::min(used == 0 ? 1 << depth : used, (pixelsAt - start) / entryBytes);
    for (int64_t index = 0; index < std::ssize(palette); ++index) {
      auto level = static_cast<uint8_t>(raw ? index : 0);
      palette[index] = {level, level, level, 255};
      if (!raw && index < count)
        std::reverse_copy(bytesAt(start + index * entryBytes, 3),
                          bytesAt(start + index * entryBytes + 3, 0), palette[index].begin());
    }
  }

  /// The masks follow the first 40 bytes of the header, whether or not they count as part of it.
  void readMasks() {
    constexpr int64_t kHeaderWithAlpha = 56;
    masks = depth == 16 ? decltype(masks){0x7C00, 0x3E0, 0x1F, 0}
                        : decltype(masks){0xFF0000, 0xFF00, 0xFF, 0};
    bool hasAlpha = compression == AlphaBitFields || headerBytes >= kHeaderWithAlpha;
    for (int64_t channel = 0; compression != None && channel < (hasAlpha ? 4 : 3); ++channel)
      masks[channel] = read(kFileHeaderBytes + kInfoHeaderBytes + 4 * channel, 4);
  }

  Rgba readPixel(const uint8_t *row, int64_t x) const {
    if (compression == Runs8 || compression == Runs4)
      return palette[row[x]];
    if (depth <= 8)
      return palette[row[x * depth / 8] >> (8 - depth - x * depth % 8) & ((1U << depth) - 1)];
    if (depth == 24 && compression == None)
      return {row[3 * x + 2], row[3 * x + 1], row[3 * x], 255};
    uint32_t bits = 0;
    std::memcpy(&bits, row + x * depth / 8, depth / 8);
    Rgba color{0, 0, 0, 255};
    for (size_t channel = 0; channel < masks.size(); ++channel)
      if (uint32_t mask = masks[channel]; mask != 0)
        color[channel] = static_cast<uint8_t>(uint64_t{bits & mask} * 255 / mask);
    return color;
  }

  /// A byte for each pixel. Those that the codes pass over have the index 0.
  const uint8_t *expandRuns() const {
    enum Escape { EndOfRow, EndOfImage, Move };
    thread_local ScratchBuffer buffer;
    auto [height, width] = header.stored;
    auto *indices = buffer.reserve<uint8_t>(height * width);
    std::memset(indices, 0, height * width);

    int64_t x = 0, y = 0, at = pixelsAt;
    auto put = [&, rowWidth = width](uint8_t code, int64_t place) {
      if (x < rowWidth)
        indices[y * rowWidth + x] = depth == 8 ? code : place % 2 == 0 ? code >> 4 : code & 15;
      ++x;
    };
    auto take = [&](int64_t count) { return bytesAt(std::exchange(at, at + count), count); };
    while (y < height - 1 || (y < height && x < width)) {
      const uint8_t *pair = take(2);
      if (pair[0] > 0) {
        for (int64_t place = 0; place < pair[0]; ++place)
          put(pair[1], place);
      } else if (pair[1] == EndOfImage) {
        break;
      } else if (pair[1] == EndOfRow) {
        x = 0;
        ++y;
      } else if (pair[1] == Move) {
        const uint8_t *step = take(2);
        x += step[0];
        y += step[1];
      } else {
        const uint8_t *codes = take((int64_t{pair[1]} * depth + 15) / 16 * 2);
        for (int64_t place = 0; place < pair[1]; ++place)
          put(codes[place * depth / 8], place);
      }
    }
    return indices;
  }

  std::string_view data;
  int64_t pixelsAt, headerBytes;
  bool isCore;
  uint32_t depth, compression;
  bool isTopDown = false;
  std::array<Rgba, 256> palette{};
  std::array<uint32_t, 4> masks{};
};

} // namespace

ImageHeader readBmpHeader(std::string_view data) { return BmpDecoder(data).header; }

void decodeBmp(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
               void *pixels) {
  BmpDecoder decoder(data);
  WindowWriter writer(decoder.header, options, window, pixels);
  if (!writer.isEmpty())
    decoder.decode(writer, options.raw);
}

} // namespace pipec::runtime
