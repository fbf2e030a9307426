// Opens and compiles the program that a command names.

#ifndef PIPEC_CLI_COMMANDS_PROGRAM_H
#define PIPEC_CLI_COMMANDS_PROGRAM_H

#include "pipec/Cli/Commands.h"
#include "pipec/Cli/WrongCall.h"

#include <filesystem>

namespace pipec::cli {

/// The program or the call is faulty, and that has been said.
struct Reported : std::exception {
  explicit Reported(ExitStatus status = kFaulty) : status(status) {}
  ExitStatus status;
};

/// Writes the message, and gives the status that it calls for.
ExitStatus report(const Error &error);

template <typename Result>
Result compiled(Result result) {
  if (!result)
    throw Reported();
  return result;
}

/// What messages call the program.
std::string nameOfProgram(const Invocation &invocation);

enum class Needs { AnyPipelines, SomePipelines, OnePipeline };

/// Opens the program, and keeps the pipelines that the call names.
std::unique_ptr<Compilation> openProgram(const Invocation &invocation, Needs needs);

/// The files that a program was read from.
std::vector<std::string> listSources(const Invocation &invocation, const Compilation &compilation);

/// Loads the artifact that the call names, or compiles its one pipeline through the compile cache.
Artifact obtainArtifact(const Invocation &invocation);

/// Compiles into the compile cache, and gives the artifact's path.
std::filesystem::path compileToCache(const Invocation &invocation);

} // namespace pipec::cli

#endif // PIPEC_CLI_COMMANDS_PROGRAM_H
