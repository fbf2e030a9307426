// Measures what one photograph costs to decode and to resize, beside plain libjpeg-turbo.

#include "PlainLibjpeg.h"
#include "pipec/Runtime/Codecs/Image.h"
#include "pipec/Runtime/Kernels/Resize.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

using namespace pipec::bench;
using namespace pipec::runtime;

namespace {

constexpr unsigned kRounds = 7;
constexpr int64_t kSide = 224;
constexpr DecodeOptions kStored{.exif = false};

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

struct Photo {
  std::string file;
  ImageSize size;
  std::string indexed; ///< Empty if the file is of a kind that has no entry points.

  ImageWindow whole() const { return {0, 0, size.height, size.width}; }
};

void findEntryPoints(const std::string &file, std::string &indexed) {
  if (canIndexJpeg(file))
    indexJpeg(file, {}, [&](int64_t bytes) {
      indexed.resize(bytes);
      return indexed.data();
    });
}

void decodeReduced(const Photo &photo, int reduction, uint8_t *pixels) {
  decodeReducedJpeg(photo.file, kStored, reduction,
                    {0, 0, photo.size.height / reduction, photo.size.width / reduction}, pixels);
}

void findEntryPointsAgain(const Photo &photo) {
  static std::string indexed;
  findEntryPoints(photo.file, indexed);
}

void resizeWindow(const ImageWindow &window, const uint8_t *pixels) {
  static std::vector<uint8_t> resized(kSide * kSide * 3);
  resize(pixels, resized.data(), {3, window.height, window.width, window.width * 3, kSide, kSide},
         ResizeFilter::Bilinear);
}

struct Step {
  std::string_view name;
  void (*run)(const Photo &photo, const ImageWindow &window, uint8_t *pixels);
};

constexpr Step kSteps[] = {
    {"window, libjpeg-turbo", [](auto &photo, auto &window,
                                 auto *pixels) { decodeWithLibjpeg(photo.file, window, pixels); }},
    {"window, pipec", [](auto &photo, auto &window,
                         auto *pixels) { decodeImage(photo.file, kStored, window, pixels); }},
    {"window from entry points, pipec",
     [](auto &photo, auto &window, auto *pixels) {
       bool isIndexed = !photo.indexed.empty();
       decodeImage(isIndexed ? photo.indexed : photo.file, {.exif = false, .isIndexed = isIndexed},
                   window, pixels);
     }},
    {"finding entry points, pipec",
     [](auto &photo, auto &, auto *) { findEntryPointsAgain(photo); }},
    {"resize to 224 x 224",
     [](auto &, auto &window, auto *pixels) { resizeWindow(window, pixels); }},
    {"whole, libjpeg-turbo",
     [](auto &photo, auto &, auto *pixels) {
       decodeWithLibjpeg(photo.file, photo.whole(), pixels);
     }},
    {"whole, pipec", [](auto &photo, auto &,
                        auto *pixels) { decodeImage(photo.file, kStored, photo.whole(), pixels); }},
    {"whole at 1/2, pipec", [](auto &photo, auto &, auto *to) { decodeReduced(photo, 2, to); }},
    {"whole at 1/4, pipec", [](auto &photo, auto &, auto *to) { decodeReduced(photo, 4, to); }},
    {"whole at 1/8, pipec", [](auto &photo, auto &, auto *to) { decodeReduced(photo, 8, to); }},
};

/// It passes over all photos, so that it finds none in the CPU's caches.
double cpuMillisecondsEach(const Step &step, const std::vector<Photo> &photos, unsigned seed,
                           uint8_t *pixels) {
  std::mt19937 random(seed);
  std::clock_t start = std::clock();
  for (const Photo &photo : photos)
    step.run(photo, drawWindow(photo.size, random), pixels);
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
         static_cast<double>(photos.size());
}

} // namespace

int main(int argc, char **argv) try {
  std::vector<std::string> files = argc >= 2 ? readJpegs(argv[1]) : std::vector<std::string>();
  if (files.empty() || argc > 3) {
    std::fputs("usage: pipec-image-costs FOLDER_OF_JPEGS [PART_OF_A_STEP'S_NAME]\n", stderr);
    return 2;
  }
  std::vector<Photo> photos;
  std::vector<uint8_t> pixels;
  for (std::string &file : files) {
    ImageSize size = readImageSize(file, kStored);
    Photo &photo = photos.emplace_back(Photo{std::move(file), size});
    findEntryPoints(photo.file, photo.indexed);
    pixels.resize(std::max<size_t>(pixels.size(), size.height * size.width * 4));
  }

  std::vector<std::vector<double>> times(std::size(kSteps));
  for (unsigned round = 0; round < kRounds; ++round)
    for (size_t step = 0; step < times.size(); ++step)
      if (argc == 2 || kSteps[step].name.find(argv[2]) != std::string_view::npos)
        times[step].push_back(cpuMillisecondsEach(kSteps[step], photos, round, pixels.data()));

  std::printf("| Step | CPU ms a photo |\n|---|---:|\n");
  for (size_t step = 0; step < times.size(); ++step) {
    std::ranges::sort(times[step]);
    if (!times[step].empty())
      std::printf("| %s | %.3f |\n", std::string(kSteps[step].name).c_str(),
                  times[step][kRounds / 2]);
  }
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
