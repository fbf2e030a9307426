// pipec run.

#include "Commands/Program.h"

namespace pipec::cli {

void run(const Invocation &invocation) {
  RunOptions options = invocation.run;
  options.loader.pipeline = invocation.pipeline;
  printReport(measureRun(obtainArtifact(invocation), options), options);
}

} // namespace pipec::cli
