// pipec profile: a run whose loader is profiled. The runtime measures, judges and draws.

#include "pipec/Cli/ProfileCommand.h"

#include "Commands/OutputFile.h"
#include "Commands/Program.h"
#include "pipec/Cli/Console.h"
#include "pipec/Support/Numerals.h"

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

bool isSameFile(const std::string &one, const std::string &other) {
  std::error_code error;
  fs::path first = fs::weakly_canonical(fs::absolute(one, error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(other, error), error);
}

} // namespace

void profile(const Invocation &invocation, const ProfileOptions &options) {
  if (options.timeline && options.trace && isSameFile(*options.timeline, *options.trace))
    wrongCall("--timeline and --trace both name '{}'", *options.trace);
  for (const char *ending : {".png", ".jpg", ".jpeg", ".pdf"})
    if (options.timeline && options.timeline->ends_with(ending))
      wrongCall("--timeline draws an SVG, so it cannot write '{}'", *options.timeline);
  // A file that cannot be written is refused before the run.
  std::optional<OutputFile> timeline, trace;
  if (options.timeline)
    timeline.emplace(*options.timeline, std::vector{invocation.file});
  if (options.trace)
    trace.emplace(*options.trace, std::vector{invocation.file});

  auto writePictures = [&](const Profiler &profiler) {
    if (timeline)
      timeline->write(profiler.timeline());
    if (trace)
      trace->write(profiler.trace());
  };

  std::optional<LastWords> onInterrupt;
  RunOptions run = invocation.run;
  run.loader.pipeline = invocation.pipeline;
  run.loader.profile = true;
  run.onOpened = [&](const Loader &loader) {
    onInterrupt.emplace([&, profiler = loader.profiler()] {
      Profile soFar = profiler.profile();
      writeMessage(fmt::format("interrupted after {} in {}", withNoun(soFar.samples, "sample"),
                               spellSeconds(soFar.seconds)));
      writeOutput(soFar.text());
      writePictures(profiler);
    });
  };
  RunReport report = measureRun(obtainArtifact(invocation), run);
  onInterrupt.reset();
  // A picture that fails must not take the figures with it.
  printReport(report, run);
  if (report.profiler)
    writePictures(*report.profiler);
}

} // namespace pipec::cli
