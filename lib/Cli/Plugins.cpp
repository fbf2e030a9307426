// Loads the libraries that `--plugin` names.

#include "pipec/Cli/Plugins.h"

#include "pipec/Runtime/Error.h"

namespace pipec::cli {

void loadPlugin(const std::string &path, Externs &externs) {
  throw Error(ErrorKind::Usage, "this build cannot load the plugin '" + path + "'");
}

} // namespace pipec::cli
