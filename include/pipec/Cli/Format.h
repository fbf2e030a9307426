// The command `pipec fmt`.

#ifndef PIPEC_CLI_FORMAT_H
#define PIPEC_CLI_FORMAT_H

#include <string>
#include <vector>

namespace pipec::cli {

struct FormatOptions {
  /// Files, folders, and "-" for the standard input.
  std::vector<std::string> paths;
  /// What messages call the standard input.
  std::string sourceName;
  /// Lists the files that would change, and changes none.
  bool onlyChecks = false;
};

/// To be called inside runMain.
void formatFiles(const FormatOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_FORMAT_H
