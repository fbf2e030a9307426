// The command `pipec cache`.

#include "pipec/Cli/CacheCommand.h"

#include "pipec/Runtime/Error.h"

namespace pipec::cli {

void runCacheCommand(const std::vector<std::string> &arguments) {
  throw Error(ErrorKind::Usage, "this build has no caches on disk");
}

} // namespace pipec::cli
