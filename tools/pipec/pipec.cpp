// The pipec command: turns its arguments into an Invocation, which lib/Cli carries out.

#include "Completion.h"
#include "Options.h"

#include "pipec/Cli/CacheCommand.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/InspectCommand.h"

using namespace pipec;
using namespace pipec::cli;

namespace {

/// Says what was not understood, and what would have been.
std::string describe(const CLI::App &app, const CLI::ParseError &error) {
  std::vector<std::string> choices;
  if (app.get_subcommands().empty()) {
    for (const CLI::App *command : app.get_subcommands({}))
      choices.push_back(command->get_name());
    std::vector<std::string> extras = app.remaining();
    return fmt::format("{}; the commands are: {}. See 'pipec --help'",
                       extras.empty() ? "no command is given"
                                      : fmt::format("'{}' is not a command", extras.front()),
                       fmt::join(choices, ", "));
  }

  const CLI::App &command = *app.get_subcommands().front();
  std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  if (extras.empty())
    return fmt::format("{}. See 'pipec {} --help'", error.what(), command.get_name());
  bool isOption = extras.front().starts_with('-');
  for (const CLI::Option *option : command.get_options())
    if (option->nonpositional() && !option->get_group().empty())
      choices.push_back(option->get_name());
  return fmt::format("unexpected argument '{}'; 'pipec {}' takes {}the options: {}", extras.front(),
                     command.get_name(), isOption ? "" : "no more, apart from ",
                     fmt::join(choices, ", "));
}

/// This command reads its own arguments, and is added for the help and for completion alone.
void describeCacheCommand(CLI::App &app) {
  CLI::App &cache =
      addCommand(app, "cache", "List and clear the compile cache, or a cache on disk");
  cache.add_option("DIRECTORY");
  addCommand(cache, "list", "List the entries").add_option("DIRECTORY");
  addCommand(cache, "clear", "Empty the compile cache");
  CLI::App &remove = addCommand(cache, "remove", "Remove entries of a cache on disk");
  remove.add_option("DIRECTORY");
  remove.add_flag("--all")->description("Every entry");
  remove.add_option("--older-than")->description("Those that were written so many days ago");
}

void parseAndRun(int argc, char **argv) {
  CLI::App app("pipec compiles and runs the input pipelines of training jobs.", "pipec");
  app.set_version_flag("--version", "pipec " PIPEC_VERSION, "Print the version and exit");
  app.footer("'pipec COMMAND --help' lists the options of a command.\n"
             "Exit status: 0 on success, 1 for a faulty program or data, 2 for a wrong call.");
  app.require_subcommand(1);

  Invocation invocation;
  CLI::App *command =
      &addProgramCommand(app, invocation, "run", "Run a program or an artifact", run);
  addCompileOptions({*command, "Compiling"}, invocation.compile);
  addRunOptions(*command, invocation.run, /*shown=*/true);

  command = &addProgramCommand(app, invocation, "build", "Compile to an artifact, a shared object",
                               build);
  addBuildOptions({*command, "Options"}, invocation);
  addCompileOptions({*command, "Compiling"}, invocation.compile);
  addParameterOption({*command, ""}, invocation.run.loader);

  addProfileCommand(app, invocation);
  addViewCommands(app, invocation);
  addEditingCommands(app, invocation);

  command = &addCommand(app, "inspect", "Name a data set's format, and print a program for it");
  command->callback([&] { runInspectCommand(invocation.file); });
  command->add_option("PATH", invocation.file, "A file, glob, folder or URL")
      ->option_text(" ")
      ->required();

  describeCacheCommand(app);
  if (argc > 1 && std::string_view(argv[1]) == "__complete")
    return writeOutput(listCompletions(app, {argv + 2, argv + argc}));
  if (argc > 1 && std::string_view(argv[1]) == "cache")
    return runCacheCommand({argv + 2, argv + argc});

  try {
    // `pipec help run` is `pipec run --help`. The parser takes its words last first.
    if (argc > 1 && argc < 4 && std::string_view(argv[1]) == "help")
      app.parse(argc > 2 ? std::vector<std::string>{"--help", argv[2]}
                         : std::vector<std::string>{"--help"});
    else
      app.parse(argc, argv);
  } catch (const CLI::CallForVersion &version) {
    writeOutput(fmt::format("{}\n", version.what()));
  } catch (const CLI::CallForHelp &) {
    writeOutput(app.help());
  } catch (const CLI::ArgumentMismatch &) {
    // An option takes whatever follows it, so only the last argument can lack a value.
    wrongCall("{} needs a value", argv[argc - 1]);
  } catch (const CLI::ParseError &error) {
    wrongCall("{}", describe(app, error));
  }
}

} // namespace

int main(int argc, char **argv) {
  return runMain([&] { parseAndRun(argc, argv); });
}
