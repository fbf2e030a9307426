// Shows on a terminal how far a long run has come.

#ifndef PIPEC_CLI_PROGRESS_H
#define PIPEC_CLI_PROGRESS_H

#include "pipec/Runtime/Loader.h"

#include <cstdint>
#include <optional>
#include <string>
#include <thread>

namespace pipec::cli {

/// As in "25%, 1,600 samples, 800 samples/s, 6.00 s left". `total` counts outputs.
std::string describeProgress(const LoaderStats &stats, std::optional<int64_t> total,
                             double seconds);

/// Keeps the status line current while it lives. It polls from a thread of its own, so the loop
/// that takes the outputs pays nothing.
class Progress {
public:
  Progress(const Loader &loader, std::optional<int64_t> total);

private:
  std::jthread thread;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_PROGRESS_H
