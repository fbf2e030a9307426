// pipec profile.

#ifndef PIPEC_CLI_PROFILECOMMAND_H
#define PIPEC_CLI_PROFILECOMMAND_H

#include "pipec/Cli/Commands.h"

namespace pipec::cli {

/// The files to draw the run in.
struct ProfileOptions {
  std::optional<std::string> timeline, trace;
};

/// To be called inside runMain.
void profile(const Invocation &invocation, const ProfileOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_PROFILECOMMAND_H
