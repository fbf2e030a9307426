// Reads the batches of photos.pipe as a trainer would, and reports what arrived and how fast.

#include "pipec/Runtime.h"

#include <array>
#include <chrono>
#include <cstdio>
#include <numeric>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kEpochs = 2;
constexpr size_t kClassesShown = 10;

void readEpoch(pipec::Loader &loader, int epoch) {
  std::array<double, 3> channelSums = {};
  int64_t photos = 0;

  Clock::time_point start = Clock::now();
  for (const pipec::Batch &batch : loader) {
    pipec::Tensor images = batch["image"]; // f32[batch, 3, height, width]
    std::span<const float> values = images.values<float>();
    int64_t planeSize = images.shape()[2] * images.shape()[3];
    for (int64_t plane = 0; plane < batch.samples() * 3; ++plane) {
      std::span<const float> pixels = values.subspan(plane * planeSize, planeSize);
      channelSums[plane % 3] += std::reduce(pixels.begin(), pixels.end()) / planeSize;
    }
    photos += batch.samples();
  }
  std::chrono::duration<double> elapsed = Clock::now() - start;

  std::printf("epoch %d: %ld photos in %.2f s, %.0f a second; channel means %.3f %.3f %.3f\n",
              epoch, photos, elapsed.count(), photos / elapsed.count(), channelSums[0] / photos,
              channelSums[1] / photos, channelSums[2] / photos);
  std::fflush(stdout);
}

void readPhotos(const pipec::Artifact &artifact, const std::string &root) {
  pipec::Loader loader(artifact,
                       {.pipeline = "train", .params = {{"root", root}}, .epochs = kEpochs});

  const std::vector<std::string> &classes = loader.classes();
  std::printf("%zu %s:", classes.size(), classes.size() == 1 ? "class" : "classes");
  for (size_t label = 0; label < std::min(classes.size(), kClassesShown); ++label)
    std::printf(" %s", classes[label].c_str());
  std::puts(classes.size() > kClassesShown ? " ..." : "");

  for (int epoch = 1; epoch <= kEpochs; ++epoch)
    readEpoch(loader, epoch);
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s ARTIFACT FOLDER\nARTIFACT is photos.pipe, built.\n", argv[0]);
    return 2;
  }
  try {
    readPhotos(pipec::Artifact::load(argv[1]), argv[2]);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
