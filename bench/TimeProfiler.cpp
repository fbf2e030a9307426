// Runs a pipeline in two loaders, one of them profiled, in short turns. Separate processes would
// differ by far more than profiling costs. Each line has the usual and the profiled rate.

#include "Bindings.h"
#include "Rounds.h"

#include "pipec/Runtime.h"

#include <array>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr const char *kUsage =
    "usage: pipec-time-profiler ARTIFACT PAIRS OUTPUTS_IN_A_TURN PROFILED [NAME=VALUE]...\n"
    "PROFILED is 0 for the loader that is made and run first, or 1 for the other.\n";

int64_t take(pipec::Loader &loader, int64_t outputs) {
  int64_t samples = 0;
  while (outputs > 0) {
    if (std::optional<pipec::Batch> batch = loader.next()) {
      samples += batch->samples();
      --outputs;
    }
  }
  return samples;
}

/// The first half of a turn empties the loader's queues, while the other's fill.
double takeTurn(pipec::Loader &loader, int64_t outputs) {
  take(loader, outputs);
  auto start = pipec::bench::Clock::now();
  auto samples = static_cast<double>(take(loader, outputs));
  return samples / pipec::bench::secondsSince(start);
}

} // namespace

int main(int argc, char **argv) try {
  if (argc < 5) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  pipec::Artifact artifact = pipec::Artifact::load(argv[1]);
  pipec::LoaderOptions options;
  pipec::bench::bindParameters(options, {argv + 5, argv + argc});
  int profiled = std::stoi(argv[4]) != 0;
  std::vector<pipec::Loader> loaders;
  for (int number : {0, 1}) {
    options.profile = number == profiled;
    loaders.emplace_back(artifact, options);
  }
  int64_t outputs = std::stoll(argv[3]);
  for (pipec::Loader &loader : loaders) {
    while (loader.next()) {
    }
    takeTurn(loader, outputs);
  }
  for (int pair = std::stoi(argv[2]); pair > 0; --pair) {
    std::array rates = {takeTurn(loaders[0], outputs), takeTurn(loaders[1], outputs)};
    std::printf("%.3f %.3f\n", rates[1 - profiled], rates[profiled]);
  }
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
