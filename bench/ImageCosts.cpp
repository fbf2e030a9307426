// Measures what one photograph costs to decode and to resize, beside plain libjpeg-turbo.

#include "pipec/Runtime/Codecs/Image.h"
#include "pipec/Runtime/Kernels/Resize.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include <jpeglib.h>

using namespace pipec::runtime;

namespace {

constexpr int kRounds = 7;
constexpr int64_t kSide = 224;

std::vector<std::string> readJpegs(const char *folder) {
  std::vector<std::string> files;
  for (const auto &entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file())
      continue;
    std::string data(entry.file_size(), '\0');
    std::ifstream(entry.path(), std::ios::binary).read(data.data(), std::ssize(data));
    if (data.starts_with("\xFF\xD8"))
      files.push_back(std::move(data));
  }
  return files;
}

/// A window of a random resized crop.
ImageWindow drawWindow(ImageSize size, std::mt19937 &random) {
  using Real = std::uniform_real_distribution<double>;
  using Integer = std::uniform_int_distribution<int64_t>;
  for (int attempt = 0; attempt < 10; ++attempt) {
    double area = static_cast<double>(size.height * size.width) * Real(0.08, 1)(random);
    double ratio = std::exp(Real(std::log(0.75), -std::log(0.75))(random));
    int64_t height = std::lround(std::sqrt(area / ratio));
    int64_t width = std::lround(std::sqrt(area * ratio));
    if (height > 0 && width > 0 && height <= size.height && width <= size.width)
      return {Integer(0, size.height - height)(random), Integer(0, size.width - width)(random),
              height, width};
  }
  return {0, 0, size.height, size.width};
}

/// The least work that libjpeg-turbo's public interface can do for a window.
void decodeWithLibjpeg(const std::string &data, const ImageWindow &window, uint8_t *pixels) {
  jpeg_error_mgr errors;
  jpeg_decompress_struct info;
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const uint8_t *>(data.data()), data.size());
  jpeg_read_header(&info, TRUE);
  jpeg_start_decompress(&info);
  JDIMENSION x = window.x, width = window.width;
  jpeg_crop_scanline(&info, &x, &width);
  jpeg_skip_scanlines(&info, window.y);
  for (int64_t y = 0; y < window.height; ++y) {
    JSAMPROW row = pixels + y * width * info.output_components;
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_destroy_decompress(&info);
}

template <typename Work>
double cpuMilliseconds(const Work &work) {
  std::clock_t start = std::clock();
  work();
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

} // namespace

int main(int argc, char **argv) try {
  std::vector<std::string> files = argc == 2 ? readJpegs(argv[1]) : std::vector<std::string>();
  if (files.empty()) {
    std::fputs("usage: pipec-image-costs FOLDER_OF_JPEGS\n", stderr);
    return 2;
  }

  const char *names[] = {"window, libjpeg-turbo", "window, pipec", "resize to 224 x 224",
                         "whole, libjpeg-turbo", "whole, pipec"};
  std::vector<std::vector<double>> totals(std::size(names), std::vector<double>(kRounds));
  std::vector<uint8_t> pixels, resized(kSide * kSide * 3);
  std::mt19937 random(files.size());
  DecodeOptions options{.exif = false};
  for (int round = 0; round < kRounds; ++round) {
    // Each step passes over all files, so that none finds its file in the CPU's caches.
    for (size_t step = 0; step < std::size(names); ++step) {
      random.seed(round);
      for (const std::string &data : files) {
        ImageSize size = readImageSize(data, options);
        ImageWindow window =
            step < 3 ? drawWindow(size, random) : ImageWindow{0, 0, size.height, size.width};
        pixels.resize(std::max<size_t>(pixels.size(), size.height * size.width * 4));
        totals[step][round] += cpuMilliseconds([&] {
          if (step == 0 || step == 3)
            decodeWithLibjpeg(data, window, pixels.data());
          else if (step == 2)
            resize(pixels.data(), resized.data(),
                   {3, window.height, window.width, window.width * 3, kSide, kSide},
                   ResizeFilter::Bilinear);
          else
            decodeImage(data, options, window, pixels.data());
        });
      }
    }
  }

  std::printf("| Step | CPU ms a photo |\n|---|---:|\n");
  for (size_t step = 0; step < std::size(names); ++step) {
    std::ranges::sort(totals[step]);
    std::printf("| %s | %.3f |\n", names[step],
                totals[step][kRounds / 2] / static_cast<double>(files.size()));
  }
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
