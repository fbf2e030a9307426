// Loads the libraries that `--plugin` names.

#ifndef PIPEC_CLI_PLUGINS_H
#define PIPEC_CLI_PLUGINS_H

#include "pipec/Runtime/Externs.h"

#include <string>

namespace pipec::cli {

/// Adds the definitions of a library to `externs`. Throws Error.
void loadPlugin(const std::string &path, Externs &externs);

} // namespace pipec::cli

#endif // PIPEC_CLI_PLUGINS_H
