// Decodes WebP with libwebp. The image is decoded whole, since the library's own crop would
// upsample the chroma at its edges differently.

#include "Formats.h"
#include "WindowWriter.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

namespace pipec::runtime {
namespace {

constexpr const char *kCutShort = "the WebP is cut short";
constexpr const char *kCorrupt = "the WebP is corrupt";

class WebpDecoder {
public:
  explicit WebpDecoder(std::string_view data)
      : file{reinterpret_cast<const uint8_t *>(data.data()), data.size()} {
    WebPDemuxState state = WEBP_DEMUX_PARSING_HEADER;
    std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemuxPartial(&file, &state),
                                                                    WebPDemuxDelete);
    if (state != WEBP_DEMUX_DONE || !chunks)
      throw ImageError(state == WEBP_DEMUX_PARSE_ERROR ? kCorrupt : kCutShort);
    header.stored = {WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT),
                     WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH)};
    isAnimated = (WebPDemuxGetI(chunks.get(), WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0;
    if (WebPChunkIterator exif; WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif)) {
      header.orientation =
          readOrientation({reinterpret_cast<const char *>(exif.chunk.bytes), exif.chunk.size});
      WebPDemuxReleaseChunkIterator(&exif);
    }
  }

  void decode(const WindowWriter &writer, int wantedChannels) const {
    if (isAnimated)
      return decodeFirstFrame(writer);
    thread_local ScratchBuffer buffer;
    int channels = wantedChannels % 2 == 0 ? 4 : 3;
    int64_t stride = header.stored.width * channels, bytes = header.stored.height * stride;
    auto *pixels = buffer.reserve<uint8_t>(bytes);
    auto decodeInto = channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
    if (!decodeInto(file.bytes, file.size, pixels, bytes, static_cast<int>(stride)))
      throw ImageError(kCorrupt);
    write(writer, pixels, channels);
  }

  ImageHeader header;

private:
  void decodeFirstFrame(const WindowWriter &writer) const {
    std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> frames(
        WebPAnimDecoderNew(&file, nullptr), WebPAnimDecoderDelete);
    uint8_t *rgba = nullptr;
    if (int time = 0; !frames || !WebPAnimDecoderGetNext(frames.get(), &rgba, &time))
      throw ImageError(kCorrupt);
    write(writer, rgba, 4);
  }

  void write(const WindowWriter &writer, const uint8_t *pixels, int channels) const {
    const ImageWindow &window = writer.storedWindow();
    for (int64_t y = window.y; y < window.y + window.height; ++y)
      writer.writeRow(y, pixels + (y * header.stored.width + window.x) * channels, channels);
  }

  WebPData file;
  bool isAnimated = false;
};

} // namespace

ImageHeader readWebpHeader(std::string_view data) { return WebpDecoder(data).header; }

void decodeWebp(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
                void *pixels) {
  WebpDecoder decoder(data);
  WindowWriter writer(decoder.header, options, window, pixels);
  if (!writer.isEmpty())
    decoder.decode(writer, options.channels);
}

} // namespace pipec::runtime
