// The two forms in which an explanation is shown.

#ifndef PIPEC_CLI_VIEWS_EXPLAIN_FORMS_H
#define PIPEC_CLI_VIEWS_EXPLAIN_FORMS_H

#include "pipec/Driver/Explanation.h"
#include "pipec/Runtime/Loader.h"

#include <span>

namespace pipec::cli {

/// Of `options`, only the budgets count.
std::string formatListing(const Explanation &explanation, const LoaderOptions &options);

/// One graph in the DOT language.
std::string formatGraph(std::span<const Explanation> explanations);

/// As in `batch(64)`.
inline std::string spellCall(const ExplainedStage &stage) {
  return stage.arguments.empty() ? stage.name : stage.name + "(" + stage.arguments + ")";
}

/// As in `parallel; kernel: resize`.
inline std::string describeRunning(const ExplainedStage &stage) {
  if (stage.work.empty())
    return stage.isParallel ? "parallel" : "";
  return (stage.isOnDevice ? "on the GPU; " : stage.isParallel ? "parallel; " : "") + stage.work;
}

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_EXPLAIN_FORMS_H
