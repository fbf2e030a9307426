#include "pipec/Cli/InspectCommand.h"

#include "pipec/Cli/Console.h"
#include "pipec/Runtime/Inspect.h"

#include <fmt/core.h>

namespace pipec::cli {

void runInspectCommand(const std::string &path) {
  Inspection found = inspect(path);
  std::string text = fmt::format(
      "# format: {}\n# compression: {}\n# files: {}\n# sample: {}\n", found.format,
      found.compression.empty() ? "none" : found.compression, found.files, found.sample);
  for (const std::string &note : found.notes)
    text += fmt::format("# note: {}\n", note);
  writeOutput(text + "\n" + found.program);
}

} // namespace pipec::cli
