// The command `pipec cache`.

#ifndef PIPEC_CLI_CACHE_COMMAND_H
#define PIPEC_CLI_CACHE_COMMAND_H

#include <string>
#include <vector>

namespace pipec::cli {

/// `arguments` are all that follow the word `cache`, `--help` too. Throws Error.
void runCacheCommand(const std::vector<std::string> &arguments);

} // namespace pipec::cli

#endif // PIPEC_CLI_CACHE_COMMAND_H
