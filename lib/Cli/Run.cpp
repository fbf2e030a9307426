// Runs a pipeline of an artifact, and reports on it.

#include "pipec/Cli/Run.h"

#include "pipec/Cli/Console.h"
#include "pipec/Cli/Digest.h"
#include "pipec/Cli/Interrupt.h"
#include "pipec/Cli/Json.h"
#include "pipec/Cli/Progress.h"
#include "pipec/Cli/SkipList.h"
#include "pipec/Cli/StateFile.h"
#include "pipec/Runtime/Error.h"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <thread>

namespace pipec::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

double secondsBetween(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

/// The consumer of one run. Its clocks start before the sources are opened.
class Runner {
public:
  Runner(const Artifact &artifact, const RunOptions &options)
      : options(options), loader(artifact, loaderOptions(options)),
        remaining(options.take.value_or(kUnlimited)) {
    if (options.saveState)
      checkStatePath(*options.saveState);
    if (options.loadState)
      loadStateFile(*options.loadState, loader);
    if (options.onOpened)
      options.onOpened(loader);
  }

  RunReport run();

private:
  std::optional<int64_t> totalOutputs() const;
  Clock::time_point runEpoch();
  void print(const Batch &batch);
  void saveAfterFault();

  const RunOptions &options;
  Clock::time_point start = Clock::now();
  double startCpuSeconds = processCpuSeconds();
  Loader loader;
  int64_t remaining;
  std::string line;
  Digest digest;
  RunReport report;
};

std::optional<int64_t> Runner::totalOutputs() const {
  std::optional<int64_t> length = loader.knownLength();
  if (!length || options.loadState || *length > kUnlimited / options.epochs)
    return options.take;
  return std::min(*length * options.epochs, remaining);
}

/// Returns the time of the epoch's last delivery, or of its end if it has none.
Clock::time_point Runner::runEpoch() {
  // A pipeline can deliver in little more time than it takes to read the clock, so only outputs
  // that may be the last are timed.
  int64_t firstTimed =
      options.json ? std::min(loader.knownLength().value_or(0), remaining) : kUnlimited;
  std::optional<Clock::time_point> lastDelivery;
  for (int64_t count = 1; remaining > 0; ++count, --remaining) {
    std::optional<Batch> batch = loader.next();
    if (!batch)
      break;
    if (report.firstOutputSeconds == 0) {
      report.firstOutputSeconds = secondsBetween(start, Clock::now());
      report.firstWaitSeconds = loader.stats().consumerWaitSeconds;
    }
    if (count >= firstTimed)
      lastDelivery = Clock::now();
    if (batch->device() && (options.print || options.digest))
      batch = batch->toHost();
    if (options.print)
      print(*batch);
    if (options.digest)
      digest.add(*batch);
    if (options.stepTime.count() > 0)
      std::this_thread::sleep_for(options.stepTime);
  }
  return lastDelivery ? *lastDelivery : Clock::now();
}

void Runner::print(const Batch &batch) {
  line.clear();
  appendJson(line, batch);
  line += '\n';
  queueOutput(line);
}

/// The fault is the news, so a failure to save is only a warning.
void Runner::saveAfterFault() {
  if (!options.saveState)
    return;
  if (hasLostOutput())
    return warn("no state is saved, since it would pass over outputs that were not written");
  try {
    saveStateFile(*options.saveState, loader);
  } catch (const Error &error) {
    warn(error.message());
  }
}

RunReport Runner::run() {
  std::optional<Progress> progress;
  if (isatty(STDERR_FILENO) && !(options.print && isatty(STDOUT_FILENO)))
    progress.emplace(loader, totalOutputs());

  try {
    Clock::time_point epochStart = start;
    for (int64_t epoch = loader.epoch(); epoch < options.epochs && remaining > 0; ++epoch) {
      Clock::time_point epochEnd = runEpoch();
      if (options.json)
        report.epochSeconds.push_back(secondsBetween(epochStart, epochEnd));
      epochStart = epochEnd;
    }
    flushOutput();
  } catch (const std::exception &) {
    if (!hasLostOutput())
      flushOutput();
    saveAfterFault();
    throw;
  }
  if (options.saveState)
    saveStateFile(*options.saveState, loader);

  report.seconds = secondsBetween(start, Clock::now());
  report.cpuSeconds = processCpuSeconds() - startCpuSeconds;
  report.peakRssBytes = processPeakRssBytes();
  report.stats = loader.stats();
  report.threads = loader.threads();
  report.device = loader.device();
  if (options.digest)
    report.digest = digest.text();
  if (options.loader.profile)
    report.profiler = loader.profiler();
  return report;
}

} // namespace

LoaderOptions loaderOptions(const RunOptions &options) {
  LoaderOptions result = options.loader;
  result.epochs = options.epochs;
  result.onWarning = [](const std::string &warning) { writeMessage(warning); };
  result.onStuck = [](const Error &error) { exitAtOnce(1, error.what()); };
  // The process is about to end, so what is left running can do no harm.
  result.closeTimeout = 3;
  if (options.skipList)
    result.onSkip = [list = std::make_shared<SkipList>(*options.skipList)](
                        const std::string &error) { list->add(error); };
  for (const std::string &plugin : options.plugins)
    result.externs.loadPlugin(plugin);
  return result;
}

RunReport measureRun(const Artifact &artifact, const RunOptions &options) {
  return Runner(artifact, options).run();
}

void printReport(const RunReport &report, const RunOptions &options) {
  // The summary comes first, so that the last line is the one asked for where the streams are
  // merged.
  writeMessage(report.summary());
  if (report.profiler)
    writeOutput(report.profiler->profile().text());
  if (report.digest)
    writeOutput(*report.digest + '\n');
  if (options.json)
    writeOutput(report.json() + '\n');
}

} // namespace pipec::cli
