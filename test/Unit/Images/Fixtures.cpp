// Generates pictures, and encodes them with libjpeg.

#include "Fixtures.h"

#include <cstdlib>
#include <ostream>

namespace pipec::runtime::test {

Picture Picture::crop(const ImageWindow &window) const {
  Picture part{window.height, window.width, channels};
  for (int64_t y = window.y; y < window.y + window.height; ++y) {
    auto row = samples.begin() + (y * width + window.x) * channels;
    part.samples.insert(part.samples.end(), row, row + window.width * channels);
  }
  return part;
}

std::ostream &operator<<(std::ostream &stream, const Picture &picture) {
  stream << picture.height << " x " << picture.width << " x " << picture.channels << ':';
  for (size_t i = 0; i < picture.samples.size() && i < 48; ++i)
    stream << ' ' << picture.samples[i];
  return stream;
}

std::string describe(const ImageWindow &window) {
  return "y " + std::to_string(window.y) + '+' + std::to_string(window.height) + ", x " +
         std::to_string(window.x) + '+' + std::to_string(window.width);
}

int64_t drawInteger(std::mt19937 &random, int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(random);
}

ImageWindow drawWindow(std::mt19937 &random, int64_t height, int64_t width) {
  auto extent = [&](int64_t size) {
    return drawInteger(random, 1, random() % 2 ? size : std::min<int64_t>(size, 3));
  };
  int64_t rows = extent(height), columns = extent(width);
  return {drawInteger(random, 0, height - rows), drawInteger(random, 0, width - columns), rows,
          columns};
}

Picture makePicture(int64_t height, int64_t width, int64_t channels, unsigned seed) {
  constexpr int64_t kNoise[] = {256, 1, 40, 6};
  std::minstd_rand random(seed + 1);
  Picture picture{height, width, channels};
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      int64_t patch = (y / 19 + x / 21 + seed) % 4;
      for (int64_t c = 0; c < channels; ++c) {
        int64_t base = 70 * c + (patch == 1 ? 0 : (c + 1) * x + 2 * y);
        picture.samples.push_back(static_cast<int>((base + random() % kNoise[patch]) % 256));
      }
    }
  }
  return picture;
}

std::string encodeJpeg(const Picture &picture, const JpegStyle &style) {
  jpeg_error_mgr errors;
  jpeg_compress_struct info;
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char *bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &bytes, &size);

  auto channels = static_cast<int>(picture.channels);
  info.image_height = picture.height;
  info.image_width = picture.width;
  info.input_components = channels;
  info.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&info);
  jpeg_set_colorspace(&info, style.colorSpace);
  jpeg_set_quality(&info, style.quality, TRUE);
  info.comp_info[0].h_samp_factor = style.horizontalSampling;
  info.comp_info[0].v_samp_factor = style.verticalSampling;
  if (channels == 4)
    info.comp_info[3].h_samp_factor = info.comp_info[3].v_samp_factor = 1;
  info.restart_interval = style.restartInterval;
  info.arith_code = style.arithmetic;
  info.optimize_coding = style.optimized && !style.arithmetic;
  jpeg_scan_info scans[4];
  if (style.progressive) {
    jpeg_simple_progression(&info);
  } else if (style.scanPerComponent) {
    for (int c = 0; c < channels; ++c)
      scans[c] = {.comps_in_scan = 1, .component_index = {c}, .Se = DCTSIZE2 - 1};
    info.scan_info = scans;
    info.num_scans = channels;
  }

  jpeg_start_compress(&info, TRUE);
  std::vector<uint8_t> samples(picture.samples.begin(), picture.samples.end());
  for (int64_t y = 0; y < picture.height; ++y) {
    JSAMPROW row = &samples[y * picture.width * channels];
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string data(bytes, bytes + size);
  std::free(bytes);
  return data;
}

std::string indexed(std::string_view jpeg) {
  std::string result;
  indexJpeg(jpeg, {}, [&](int64_t bytes) {
    result.resize(bytes);
    return result.data();
  });
  return result;
}

Picture decodeWithLibjpeg(const std::string &data, int reduction) {
  jpeg_error_mgr errors;
  jpeg_decompress_struct info;
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const uint8_t *>(data.data()), data.size());
  jpeg_read_header(&info, TRUE);
  info.scale_denom = reduction;
  jpeg_start_decompress(&info);
  Picture picture{info.output_height, info.output_width, info.output_components};
  std::vector<uint8_t> samples(picture.width * picture.channels);
  for (int64_t y = 0; y < picture.height; ++y) {
    JSAMPROW row = samples.data();
    jpeg_read_scanlines(&info, &row, 1);
    picture.samples.insert(picture.samples.end(), samples.begin(), samples.end());
  }
  jpeg_destroy_decompress(&info);
  return picture;
}

std::string withSegment(const std::string &jpeg, int marker, const std::string &payload) {
  size_t length = payload.size() + 2;
  std::string head{'\xFF', static_cast<char>(marker), static_cast<char>(length >> 8),
                   static_cast<char>(length)};
  return jpeg.substr(0, 2) + head + payload + jpeg.substr(2);
}

std::string makeExif(int orientation, bool bigEndian) {
  std::string tiff = bigEndian ? "MM" : "II";
  auto append = [&](int value, int bytes) {
    for (int i = 0; i < bytes; ++i)
      tiff += static_cast<char>(value >> 8 * (bigEndian ? bytes - 1 - i : i));
  };
  auto appendShortTag = [&](int tag, int value) {
    append(tag, 2);
    append(3, 2);
    append(1, 4);
    append(value, 2);
    append(0, 2);
  };
  append(42, 2);
  append(8, 4);
  append(2, 2);
  appendShortTag(0x0103, 6);
  appendShortTag(0x0112, orientation);
  append(0, 4);
  return tiff;
}

template <typename T>
static std::vector<int> decodeSamples(std::string_view data, const DecodeOptions &options,
                                      const ImageWindow &window) {
  std::vector<T> samples(window.height * window.width * options.channels);
  decodeImage(data, options, window, samples.data());
  return {samples.begin(), samples.end()};
}

Picture decode(std::string_view data, const DecodeOptions &options,
               std::optional<ImageWindow> window) {
  if (!window) {
    ImageSize size = readImageSize(data, options);
    window = {0, 0, size.height, size.width};
  }
  return {window->height, window->width, options.channels,
          options.sixteenBit ? decodeSamples<uint16_t>(data, options, *window)
                             : decodeSamples<uint8_t>(data, options, *window)};
}

std::string errorOf(std::string_view data, const DecodeOptions &options,
                    std::optional<ImageWindow> window) {
  try {
    decode(data, options, window);
  } catch (const ImageError &error) {
    return error.what();
  }
  return "no error";
}

} // namespace pipec::runtime::test
