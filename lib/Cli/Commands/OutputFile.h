// A file that a command writes. It replaces its namesake only once it is whole.

#ifndef PIPEC_CLI_COMMANDS_OUTPUTFILE_H
#define PIPEC_CLI_COMMANDS_OUTPUTFILE_H

#include "pipec/Cli/CompileCache.h"

#include <vector>

namespace pipec::cli {

class OutputFile {
public:
  /// Throws Error at once if the file cannot be written, or is one of the `sources`.
  OutputFile(const std::string &name, const std::vector<std::string> &sources);

  void write(const std::string &content);

private:
  std::string name;
  std::filesystem::path target;
  std::optional<StagingFolder> staging;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_COMMANDS_OUTPUTFILE_H
