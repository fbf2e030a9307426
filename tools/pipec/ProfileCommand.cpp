// The options of pipec profile.

#include "pipec/Cli/ProfileCommand.h"

#include "Options.h"

namespace pipec::cli {

void addProfileCommand(CLI::App &app, Invocation &invocation) {
  auto options = std::make_shared<ProfileOptions>();
  CLI::App &command =
      addProgramCommand(app, invocation, "profile", "Run, time each stage, and name the bottleneck",
                        [options](const Invocation &parsed) { profile(parsed, *options); });
  Section pictures(command, "Pictures");
  pictures.text("--timeline", "OUT.svg", "Draw the run, with a lane for each kind of work",
                [options](const std::string &path) { options->timeline = path; });
  pictures.text("--trace", "OUT.json", "Write each thread's work as a trace for Perfetto",
                [options](const std::string &path) { options->trace = path; });
  addCompileOptions({command, "Compiling"}, invocation.compile);
  addRunOptions(command, invocation.run, /*shown=*/true);
}

} // namespace pipec::cli
