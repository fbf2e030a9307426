// What the decoder of each image format provides.

#ifndef PIPEC_RUNTIME_CODECS_FORMATS_H
#define PIPEC_RUNTIME_CODECS_FORMATS_H

#include "Exif.h"
#include "pipec/Runtime/Codecs/Image.h"

namespace pipec::runtime {

/// An image as its file stores it.
struct ImageHeader {
  ImageSize stored;
  Orientation orientation;
};

/// The size of the image as it is shown. Throws if it has more pixels than `options` allow.
ImageSize checkedSize(const ImageHeader &header, const DecodeOptions &options);

ImageHeader readJpegHeader(std::string_view data);
void decodeJpeg(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
                void *pixels);

ImageHeader readPngHeader(std::string_view data);
void decodePng(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
               void *pixels);

ImageHeader readWebpHeader(std::string_view data);
void decodeWebp(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
                void *pixels);

ImageHeader readBmpHeader(std::string_view data);
void decodeBmp(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
               void *pixels);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_FORMATS_H
