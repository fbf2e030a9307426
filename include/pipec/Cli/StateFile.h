// The files of `--save-state` and `--load-state`. Each function throws Error.

#ifndef PIPEC_CLI_STATE_FILE_H
#define PIPEC_CLI_STATE_FILE_H

#include "pipec/Runtime/Loader.h"

namespace pipec::cli {

void loadStateFile(const std::string &path, Loader &loader);

/// Finds out before a run whether its state could be saved.
void checkStatePath(const std::string &path);

/// The file is replaced only by a whole one, which has reached the disk.
void saveStateFile(const std::string &path, const Loader &loader);

} // namespace pipec::cli

#endif // PIPEC_CLI_STATE_FILE_H
