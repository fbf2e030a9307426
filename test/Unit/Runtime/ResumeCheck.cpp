// A tool for the integration tests: resume-check PLAIN.so OPTIMIZED.so RANK WORLD
//
// Stops every pipeline of one program at every position of two epochs, resumes it with another
// number of threads at both levels, and prints what differs from the unbroken run.

#include "pipec/Cli/Json.h"
#include "pipec/Runtime.h"

#include <fmt/format.h>

using namespace pipec;

namespace {

constexpr int64_t kEpochs = 2;

using Lines = std::vector<std::string>;

/// The outputs and the ends of epochs that are left. `states` gets the state before each.
Lines readRest(Loader &loader, Lines *states = nullptr) {
  Lines lines;
  try {
    while (loader.epoch() < kEpochs) {
      if (states)
        states->push_back(loader.saveState());
      std::optional<Batch> batch = loader.next();
      lines.emplace_back(batch ? "" : "end");
      if (batch)
        cli::appendJson(lines.back(), *batch);
    }
  } catch (const Error &error) {
    lines.emplace_back(error.what());
  }
  return lines;
}

/// Returns the number of positions, or 0 after printing a difference.
size_t check(const Artifact &plain, const Artifact &optimized, LoaderOptions options) {
  auto open = [&](const Artifact &artifact, int threads) {
    options.threads = threads;
    return Loader(artifact, options);
  };
  Lines plainStates, states;
  Loader slow = open(plain, 1), fast = open(optimized, 2);
  const Lines expected = readRest(slow, &plainStates);
  auto agrees = [&](Loader &loader, size_t position, const char *how, Lines *saved = nullptr) {
    Lines rest(expected.begin() + position, expected.end()), found = readRest(loader, saved);
    if (found != rest)
      fmt::print("{}, {}, from {}:\n  expected {}\n  found    {}\n", options.pipeline, how,
                 position, fmt::join(rest, " "), fmt::join(found, " "));
    return found == rest;
  };
  if (!agrees(fast, 0, "unbroken at -O2", &states))
    return 0;
  for (size_t position = 0; position < expected.size(); ++position) {
    Loader same = open(optimized, position % 2 == 0 ? 1 : 3);
    same.loadState(states[position]);
    // The last is a loader that has run already, and is somewhere else.
    Loader other = open(plain, 2);
    other.loadState((position % 2 == 0 ? plainStates : states)[position]);
    fast.loadState(plainStates[position]);
    if (!agrees(same, position, "at -O2") || !agrees(other, position, "at -O0") ||
        !agrees(fast, position, "from -O0 to -O2"))
      return 0;
  }
  return expected.size();
}

} // namespace

int main(int argc, char **argv) try {
  const Lines arguments(argv + 1, argv + argc);
  Artifact plain = Artifact::load(arguments.at(0)), optimized = Artifact::load(arguments.at(1));
  size_t positions = 0;
  bool hasFailed = false;
  for (const PipelineInfo &pipeline : plain.pipelines()) {
    size_t checked = check(plain, optimized,
                           {.pipeline = pipeline.name,
                            .seed = 7,
                            .rank = std::stoi(arguments.at(2)),
                            .world = std::stoi(arguments.at(3)),
                            .onWarning = [](const std::string &) {}});
    positions += checked;
    hasFailed |= checked == 0;
  }
  fmt::print("{}\n", positions);
  return hasFailed ? 1 : 0;
} catch (const std::exception &error) {
  std::puts(error.what());
  return 1;
}
