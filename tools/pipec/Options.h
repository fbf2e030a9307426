// The options that several commands share, and the functions that add each family of commands.

#ifndef PIPEC_TOOLS_OPTIONS_H
#define PIPEC_TOOLS_OPTIONS_H

#include "Section.h"

#include "pipec/Cli/Commands.h"

namespace pipec::cli {

CLI::App &addCommand(CLI::App &app, const char *name, const char *help);
/// Adds a command that takes a program. `action` runs once all the options are parsed.
CLI::App &addProgramCommand(CLI::App &app, Invocation &invocation, const char *name,
                            const char *help,
                            const std::function<void(const Invocation &)> &action);

void addCompileOptions(Section section, CompileOptions &options);
void addBuildOptions(Section section, Invocation &invocation);
void addParameterOption(Section section, LoaderOptions &options);
/// Commands that do not run accept them unseen, so that only the command's name need be changed.
void addRunOptions(CLI::App &command, RunOptions &options, bool shown);

void addEditingCommands(CLI::App &app, Invocation &invocation);
void addProfileCommand(CLI::App &app, Invocation &invocation);
void addViewCommands(CLI::App &app, Invocation &invocation);

} // namespace pipec::cli

#endif // PIPEC_TOOLS_OPTIONS_H
