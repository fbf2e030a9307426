// Times the epochs of an artifact as a trainer would see them, linked with the runtime alone.
// It prints the same line of JSON as the peers' scripts.

#include "pipec/Runtime.h"

#include <chrono>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

namespace {

/// getrusage would count the process that started this one too.
long long peakResidentBytes() {
  std::ifstream status("/proc/self/status");
  long long kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:")
      status >> kibibytes;
  return kibibytes * 1024;
}

struct Epoch {
  long long samples = 0;
  double seconds = 0;
};

} // namespace

int main(int argc, char **argv) try {
  if (argc < 4) {
    std::fputs("usage: pipec-time-loader ARTIFACT PIPELINE TIMED_EPOCHS [NAME=VALUE]...\n", stderr);
    return 2;
  }
  pipec::LoaderOptions options{.pipeline = argv[2]};
  for (const std::string &binding : std::vector<std::string>(argv + 4, argv + argc)) {
    size_t equals = binding.find('=');
    options.params[binding.substr(0, equals)] = pipec::Value::fromText(binding.substr(equals + 1));
  }
  pipec::Loader loader(pipec::Artifact::load(argv[1]), options);
  while (loader.next()) {
    // The first epoch warms up.
  }

  std::vector<Epoch> epochs(std::stoul(argv[3]));
  std::clock_t cpuStart = std::clock();
  auto start = std::chrono::steady_clock::now();
  for (Epoch &epoch : epochs) {
    for (const pipec::Batch &batch : loader)
      epoch.samples += batch.samples();
    auto end = std::chrono::steady_clock::now();
    epoch.seconds = std::chrono::duration<double>(end - start).count();
    start = end;
  }
  double cpuSeconds = static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;

  std::printf(R"({"version": "%s", "cpu_seconds": %.6f, "peak_bytes": %lld, "epochs": [)",
              PIPEC_BENCH_VERSION, cpuSeconds, peakResidentBytes());
  for (const Epoch &epoch : epochs)
    std::printf("%s[%lld, %.9f]", &epoch == epochs.data() ? "" : ", ", epoch.samples,
                epoch.seconds);
  std::puts("]}");
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
