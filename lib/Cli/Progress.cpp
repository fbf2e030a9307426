// Shows on a terminal how far a long run has come.

#include "pipec/Cli/Progress.h"

#include "pipec/Cli/Console.h"
#include "pipec/Support/Numerals.h"

#include <fmt/core.h>

#include <cmath>
#include <condition_variable>

namespace pipec::cli {
namespace {

constexpr std::chrono::milliseconds kInterval(250);

void showUntilStopped(const std::stop_token &stop, const Loader &loader,
                      std::optional<int64_t> total) {
  auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    showStatus(describeProgress(loader.stats(), total, elapsed.count()));
  }
  showStatus("");
}

} // namespace

std::string describeProgress(const LoaderStats &stats, std::optional<int64_t> total,
                             double seconds) {
  if (stats.outputs == 0)
    return fmt::format("waiting for the first output, {}", spellSeconds(seconds));
  std::string done = fmt::format("{} samples, {} samples/s", withCommas(stats.samples),
                                 withCommas(std::llround(stats.samples / seconds)));
  if (!total || *total < stats.outputs)
    return fmt::format("{}, {}", done, spellSeconds(seconds));
  double share = static_cast<double>(stats.outputs) / *total;
  return fmt::format("{}%, {}, {} left", static_cast<int>(100 * share), done,
                     spellSeconds(seconds / share - seconds));
}

Progress::Progress(const Loader &loader, std::optional<int64_t> total)
    : thread(showUntilStopped, std::cref(loader), total) {}

} // namespace pipec::cli
