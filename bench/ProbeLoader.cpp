// Runs an artifact for one epoch and then for a given time, and prints as JSON where the time went.

#include "Bindings.h"
#include "Rounds.h"

#include "pipec/Runtime.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <utility>

namespace {

constexpr const char *kUsage =
    "usage: pipec-probe-loader ARTIFACT PIPELINE THREADS SECONDS [NAME=VALUE]...\n"
    "With 0 seconds it stops after one epoch, and with -1 after one output.\n";

using Figures = std::map<std::string, double>;

double now() { return pipec::bench::secondsSince({}); }

/// The runtime names its own threads, so those with the name of the first are oneTBB's workers.
void addThreadTimes(Figures &clocks) {
  std::string ownName;
  std::ifstream("/proc/self/comm") >> ownName;
  for (const auto &thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    double nanoseconds = 0;
    std::ifstream(thread.path() / "comm") >> name;
    std::ifstream(thread.path() / "schedstat") >> nanoseconds;
    if (thread.path().filename() == std::to_string(getpid()))
      clocks["consumer_seconds"] += nanoseconds / 1e9;
    else if (name == ownName)
      clocks["worker_seconds"] += nanoseconds / 1e9;
    else if (name == "pipec-read")
      clocks["reader_seconds"] += nanoseconds / 1e9;
  }
}

Figures readClocks() {
  Figures clocks = {{"seconds", now()}, {"worker_seconds", 0}, {"reader_seconds", 0}};
  clocks["cpu_seconds"] = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  addThreadTimes(clocks);
  // It is there if LockTimes.c is preloaded.
  if (auto *locked = reinterpret_cast<double (*)()>(dlsym(RTLD_DEFAULT, "lockedSeconds")))
    clocks["locked_seconds"] = locked();
  return clocks;
}

/// Returns the samples delivered. It ends with a delivery, and reads the clock seldom if they are
/// fast.
double runFor(pipec::Loader &loader, double seconds) {
  int64_t samples = 0, outputs = 0;
  double end = now() + seconds;
  while (true) {
    if (std::optional<pipec::Batch> batch = loader.next()) {
      samples += batch->samples();
      ++outputs;
      if ((outputs < 4096 || outputs % 64 == 0) && now() >= end)
        return static_cast<double>(samples);
    }
  }
}

Figures probe(const pipec::Artifact &artifact, const pipec::LoaderOptions &options,
              double seconds) {
  double start = now();
  pipec::Loader loader(artifact, options);
  if (!loader.next())
    throw std::runtime_error("the pipeline has no output");
  Figures figures = {{"first_output_seconds", now() - start}};
  if (seconds >= 0) {
    while (loader.next()) {
    }
    figures["first_epoch_seconds"] = now() - start;
  }
  if (seconds > 0) {
    runFor(loader, seconds / 8);
    Figures before = readClocks();
    figures["samples"] = runFor(loader, seconds);
    for (const auto &[name, value] : readClocks())
      figures[name] = value - before[name];
  }
  figures["peak_bytes"] = static_cast<double>(pipec::bench::peakResidentBytes());
  return figures;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc < 5) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  pipec::LoaderOptions options{.pipeline = argv[2], .threads = std::stoi(argv[3])};
  pipec::bench::bindParameters(options, {argv + 5, argv + argc});
  const char *separator = "{";
  for (const auto &[name, value] :
       probe(pipec::Artifact::load(argv[1]), options, std::stod(argv[4])))
    std::printf("%s\"%s\": %.9f", std::exchange(separator, ", "), name.c_str(), value);
  std::puts("}");
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
