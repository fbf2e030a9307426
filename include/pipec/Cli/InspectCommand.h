// The command `pipec inspect`.

#ifndef PIPEC_CLI_INSPECT_COMMAND_H
#define PIPEC_CLI_INSPECT_COMMAND_H

#include <string>

namespace pipec::cli {

/// Prints a program that reads the data, under comments that say what it is. Throws Error.
void runInspectCommand(const std::string &path);

} // namespace pipec::cli

#endif // PIPEC_CLI_INSPECT_COMMAND_H
