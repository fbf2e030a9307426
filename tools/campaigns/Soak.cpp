// Makes, reads and drops loaders for a long time, and checks every output against a first reading.
// After each round it prints what the process holds, as a line of JSON. soak.py runs and judges it.
//
// Usage: pipec-soak ARTIFACT SECONDS SEED STEP_MILLISECONDS ROOT URL

#include "pipec/Runtime.h"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <random>
#include <thread>
#include <unistd.h>

using namespace pipec;

namespace {

using Seconds = std::chrono::duration<double>;

constexpr int kEpochs = 3;

uint64_t hashOf(const Batch &batch, size_t fields) {
  uint64_t hash = 0;
  auto add = [&](std::string_view bytes) {
    hash = hash * 31 + std::hash<std::string_view>()(bytes);
  };
  for (size_t field = 0; field < fields; ++field) {
    Tensor value = batch[field];
    if (value.type() != ScalarType::String)
      add({static_cast<const char *>(value.data()), value.bytes().size()});
    for (int64_t index = 0; value.type() == ScalarType::String && index < value.size(); ++index)
      add(value.string(index));
  }
  return hash;
}

long countEntries(const char *folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

struct Subject {
  LoaderOptions options;
  size_t fields = 0;
  std::vector<uint64_t> expected[kEpochs];
  /// Lives through the whole run, as a trainer's would.
  std::optional<Loader> resident;
};

class Soak {
public:
  Soak(Artifact given, uint64_t seed, Seconds step, const std::map<std::string, Value> &params)
      : artifact(std::move(given)), random(seed), step(step) {
    for (const PipelineInfo &pipeline : artifact.pipelines()) {
      Subject &subject = subjects.emplace_back();
      subject.options = {.pipeline = pipeline.name, .params = params, .seed = seed, .threads = 1};
      subject.fields = pipeline.fields.size();
      Loader first(artifact, subject.options);
      for (std::vector<uint64_t> &hashes : subject.expected)
        for (const Batch &batch : first)
          hashes.push_back(hashOf(batch, subject.fields));
      subject.resident.emplace(artifact, varied(subject));
    }
  }

  void runRound() {
    for (Subject &subject : subjects) {
      startEpoch(*subject.resident);
      read(subject, *subject.resident, below(2) ? SIZE_MAX : below(subject.expected[0].size()));
      visit(subject);
    }
  }

  void printHoldings(Seconds elapsed) const {
    long pages = 0, residentPages = 0;
    std::ifstream("/proc/self/statm") >> pages >> residentPages;
    std::printf("{\"seconds\": %.1f, \"outputs\": %ld, \"loaders\": %ld, \"resident\": %ld, "
                "\"heap\": %zu, \"threads\": %ld, \"descriptors\": %ld}\n",
                elapsed.count(), outputs, loaders, residentPages * sysconf(_SC_PAGESIZE),
                mallinfo2().uordblks, countEntries("/proc/self/task"),
                countEntries("/proc/self/fd"));
    std::fflush(stdout);
  }

private:
  size_t below(size_t bound) { return random() % bound; }

  LoaderOptions varied(const Subject &subject) {
    LoaderOptions options = subject.options;
    options.threads = 1 + static_cast<int>(below(4));
    options.memory = int64_t{8} << (20 + below(3));
    options.cacheMemory = static_cast<int64_t>(below(3)) << 20;
    ++loaders;
    return options;
  }

  void startEpoch(Loader &loader) { loader.setEpoch(static_cast<int64_t>(below(kEpochs))); }

  /// A loader that is left in mid-epoch, then resumed by another, whose batch outlives it.
  void visit(const Subject &subject) {
    size_t stop = below(subject.expected[0].size());
    Loader loader(artifact, varied(subject));
    startEpoch(loader);
    int64_t epoch = loader.epoch();
    read(subject, loader, stop);
    std::string state = loader.saveState();
    if (below(2))
      loader.cancel();
    loader = Loader(artifact, varied(subject));
    loader.loadState(state);
    std::optional<Batch> batch = loader.next();
    loader = Loader(artifact, varied(subject));
    check(subject, epoch, stop, batch ? &*batch : nullptr);
  }

  /// Through an iterator, or by polling as other languages do.
  void read(const Subject &subject, Loader &loader, size_t stop) {
    size_t position = 0;
    int64_t epoch = loader.epoch();
    auto take = [&](const Batch *batch) {
      check(subject, epoch, position++, batch);
      std::this_thread::sleep_for(step);
      return batch && position < stop;
    };
    if (stop == 0)
      return;
    if (below(2)) {
      for (const Batch &batch : loader)
        if (!take(&batch))
          return;
      take(nullptr);
      return;
    }
    for (std::optional<Batch> batch; position == 0 || batch;) {
      while (!loader.waitFor(std::chrono::milliseconds(2))) {
      }
      batch = loader.next();
      if (!take(batch ? &*batch : nullptr))
        return;
    }
  }

  /// A null batch is the end of the epoch.
  void check(const Subject &subject, int64_t epoch, size_t position, const Batch *batch) {
    const std::vector<uint64_t> &hashes = subject.expected[epoch];
    outputs += batch != nullptr;
    if (batch ? position >= hashes.size() || hashOf(*batch, subject.fields) != hashes[position]
              : position != hashes.size())
      throw std::runtime_error("output " + std::to_string(position) + " of epoch " +
                               std::to_string(epoch) + " of '" + subject.options.pipeline +
                               "' differs from its first reading");
  }

  const Artifact artifact;
  std::mt19937_64 random;
  const Seconds step;
  std::vector<Subject> subjects;
  long outputs = 0, loaders = 0;
};

} // namespace

int main(int argc, char **argv) try {
  if (argc != 7) {
    std::fputs("usage: pipec-soak ARTIFACT SECONDS SEED STEP_MILLISECONDS ROOT URL\n", stderr);
    return 2;
  }
  Soak soak(Artifact::load(argv[1]), std::stoull(argv[3]), Seconds(std::stod(argv[4]) / 1000),
            {{"root", argv[5]}, {"url", argv[6]}});
  constexpr int kFewestRounds = 24;
  auto start = std::chrono::steady_clock::now();
  Seconds elapsed{0}, duration{std::stod(argv[2])};
  for (int round = 0; elapsed < duration || round < kFewestRounds; ++round) {
    soak.runRound();
    soak.printHoldings(elapsed = std::chrono::steady_clock::now() - start);
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
