// The commands of pipec. This is the one part of the command line that needs the compiler.

#ifndef PIPEC_CLI_COMMANDS_H
#define PIPEC_CLI_COMMANDS_H

#include "pipec/Cli/Run.h"
#include "pipec/Driver/Compiler.h"

#include <functional>
#include <optional>
#include <string>

namespace pipec::cli {

enum ExitStatus { kSuccess = 0, kFaulty = 1, kWrongCall = 2 };

/// What the command line asks for.
struct Invocation {
  /// "-" for the standard input.
  std::string file;
  /// The path that the standard input stands for.
  std::string sourceName;
  /// Empty for all pipelines, or for the only one.
  std::string pipeline;
  CompileOptions compile;
  std::string output;
  std::optional<CompileStage> emit;
  bool toCache = false;
  /// With a name, the output is an object file.
  std::string symbol;
  std::string depfile;
  RunOptions run;
};

/// Calls `body` with signals handled, and turns what it throws into a message and an exit status.
int runMain(const std::function<void()> &body);

// Each of these is to be called inside runMain.
/// Checks each of `files` in the place of the invocation's own.
void check(const Invocation &invocation, const std::vector<std::string> &files);
void build(const Invocation &invocation);
void run(const Invocation &invocation);

} // namespace pipec::cli

#endif // PIPEC_CLI_COMMANDS_H
