// Runs a pipeline of an artifact, and reports on it.

#ifndef PIPEC_CLI_RUN_H
#define PIPEC_CLI_RUN_H

#include "pipec/Cli/Report.h"
#include "pipec/Runtime/Artifact.h"
#include "pipec/Runtime/Loader.h"

#include <chrono>
#include <cstdint>
#include <optional>

namespace pipec::cli {

struct RunOptions {
  LoaderOptions loader;
  /// Libraries that define externs.
  std::vector<std::string> plugins;
  int64_t epochs = 1;
  /// The most outputs to take, over all epochs.
  std::optional<int64_t> take;
  /// How long to sleep after each output, in place of a training step.
  std::chrono::nanoseconds stepTime{0};
  /// Files to resume from, and to leave the position in when the run ends, by a fault too.
  std::optional<std::string> loadState, saveState;
  /// A file for the errors that `ignore_errors` drops.
  std::optional<std::string> skipList;
  /// Is called before the first output is asked for.
  std::function<void(const Loader &)> onOpened;
  bool print = false;
  bool digest = false;
  bool json = false;
};

/// With the plugins loaded, and with messages going to the console. Throws Error.
LoaderOptions loaderOptions(const RunOptions &options);

/// Throws Error or OutputClosed. Outputs that came before a failure are printed.
RunReport measureRun(const Artifact &artifact, const RunOptions &options);
/// Writes the summary, the profile if there is one, and the last lines that the options ask for.
void printReport(const RunReport &report, const RunOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_RUN_H
