// The options of the commands that help to write a program.

#include "Options.h"
#include "ShellScripts.h"

#include "pipec/Cli/Console.h"
#include "pipec/Cli/Format.h"
#include "pipec/Frontend/Outline.h"

namespace pipec::cli {
namespace {

void addCheckCommand(CLI::App &app, Invocation &invocation) {
  auto files = std::make_shared<std::vector<std::string>>();
  CLI::App &command = addProgramCommand(
      app, invocation, "check", "Report errors and likely mistakes, and print each pipeline's type",
      [files](const Invocation &parsed) { check(parsed, *files); });
  command.remove_option(command.get_option("FILE"));
  command.add_option("FILE", *files, "Programs, or - for the standard input")
      ->option_text("...")
      ->type_name("*.pipe")
      ->required();
  addCompileOptions({command, ""}, invocation.compile);
  addRunOptions(command, invocation.run, /*shown=*/false);
}

void addFormatCommand(CLI::App &app) {
  auto options = std::make_shared<FormatOptions>();
  CLI::App &command = addCommand(app, "fmt", "Format programs in place, and keep their comments");
  command
      .add_option("FILE", options->paths,
                  "Programs, folders to look for them in, or - to filter the standard input")
      ->option_text("...")
      ->type_name("*.pipe")
      ->required();
  Section section(command, "Options");
  section.flag("--check", options->onlyChecks,
               "Change nothing: list the files that would change, and fail if there are any");
  section.text("--source-name", "NAME", "The path that - stands for, in messages",
               [options](const std::string &name) { options->sourceName = name; });
  command.callback([options] { formatFiles(*options); });
}

std::string spellWords() {
  std::string lines;
  for (const Word &word : listWords())
    lines += fmt::format("{} {}\n", word.kind, word.spelling);
  return lines;
}

void addCompletionCommand(CLI::App &app) {
  auto text = std::make_shared<std::string>();
  CLI::App &command =
      addCommand(app, "completion", "Print the script that makes Tab work in a shell");
  Section(command, "Options")
      .choice<std::string, std::string>("SHELL", " ", *text,
                                        {{"bash", kBashScript},
                                         {"zsh", kZshScript},
                                         {"fish", kFishScript},
                                         {"words", spellWords()}},
                                        "bash, zsh or fish; or words, for the language's words")
      ->required();
  command.callback([text] { writeOutput(*text); });
}

} // namespace

void addEditingCommands(CLI::App &app, Invocation &invocation) {
  addCheckCommand(app, invocation);
  addFormatCommand(app);
  addCompletionCommand(app);
}

} // namespace pipec::cli
