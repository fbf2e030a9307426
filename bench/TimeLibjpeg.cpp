// Times libjpeg-turbo alone on several threads: each reads a photo and decodes one window of it.

#include "PlainLibjpeg.h"
#include "Rounds.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define PIPEC_QUOTE(text) #text
#define PIPEC_VALUE_OF(macro) PIPEC_QUOTE(macro)

using namespace pipec::bench;
using namespace pipec::runtime;
namespace fs = std::filesystem;

namespace {

ImageWindow centreSquare(ImageSize size, double share) {
  int64_t side = std::lround(share * static_cast<double>(std::min(size.height, size.width)));
  return {(size.height - side) / 2, (size.width - side) / 2, side, side};
}

/// Threads that go round the files until it is destroyed.
class Decoders {
public:
  Decoders(std::vector<fs::path> paths, int threads, double centreShare)
      : files(std::move(paths)), centreShare(centreShare) {
    for (int thread = 0; thread < threads; ++thread)
      workers.emplace_back([this, thread](const std::stop_token &stop) { work(thread, stop); });
  }

  void waitFor(int64_t count) const {
    for (int64_t seen = decoded; seen < count; seen = decoded)
      decoded.wait(seen);
  }

private:
  void work(int seed, const std::stop_token &stop) {
    std::mt19937 random(seed);
    std::string data;
    std::vector<uint8_t> pixels;
    while (!stop.stop_requested()) {
      const fs::path &path = files[started++ % files.size()];
      data.resize(fs::file_size(path));
      std::ifstream(path, std::ios::binary).read(data.data(), std::ssize(data));
      ImageSize size = readImageSize(data, {.exif = false});
      ImageWindow window =
          centreShare > 0 ? centreSquare(size, centreShare) : drawWindow(size, random);
      pixels.resize(std::max<size_t>(pixels.size(), size.height * size.width * 4));
      decodeWithLibjpeg(data, window, pixels.data());
      int64_t count = ++decoded;
      if (count == 1 || count % std::ssize(files) == 0)
        decoded.notify_one();
    }
  }

  std::vector<fs::path> files;
  double centreShare;
  std::atomic<size_t> started = 0;
  std::atomic<int64_t> decoded = 0;
  std::vector<std::jthread> workers;
};

} // namespace

int main(int argc, char **argv) try {
  if (argc != 6) {
    std::fputs(
        "usage: pipec-time-libjpeg FOLDER ROUNDS ROUND_SECONDS THREADS CENTRE\nCENTRE is the "
        "share of the shorter side to decode, or 0 for a random resized crop.\n",
        stderr);
    return 2;
  }
  Clock::time_point start = Clock::now();
  std::vector<fs::path> files;
  for (const auto &entry : fs::recursive_directory_iterator(argv[1]))
    if (entry.is_regular_file())
      files.push_back(entry.path());
  if (files.empty())
    throw std::runtime_error(std::string("there is no file below ") + argv[1]);

  Decoders decoders(files, std::stoi(argv[4]), std::stod(argv[5]));
  decoders.waitFor(1);
  Report report{.version = PIPEC_VALUE_OF(LIBJPEG_TURBO_VERSION),
                .setting = std::string("threads=") + argv[4],
                .firstBatchSeconds = secondsSince(start),
                .epochSamples = std::ssize(files)};
  int64_t due = 0;
  timeRounds(report, std::stoi(argv[2]), std::stod(argv[3]), [&] {
    decoders.waitFor(due += report.epochSamples);
    return report.epochSamples;
  });
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
