// Tells a build system which files an artifact was made from.

#include "pipec/Cli/Depfile.h"

#include "pipec/Runtime/Error.h"

#include <fmt/core.h>

#include <filesystem>

namespace pipec::cli {
namespace {

std::string escapeForMake(const std::string &path) {
  // The readers of depfiles disagree on these.
  if (path.find_first_of("\n\r\t\\") != std::string::npos)
    throw Error(
        ErrorKind::Usage,
        fmt::format("a depfile cannot name '{}': it has a line break, a tab or a backslash", path));
  std::string escaped;
  for (char character : path) {
    if (character == '$')
      escaped += '$';
    else if (character == ' ' || character == '#' || character == ':')
      escaped += '\\';
    escaped += character;
  }
  return escaped;
}

} // namespace

std::string formatDepfile(const std::string &target, const std::vector<std::string> &sources) {
  std::string rule = escapeForMake(target) + ":", imports;
  for (const std::string &source : sources) {
    // Build tools drop "folder/.." from a path, which is wrong where that folder is a link.
    std::filesystem::path path = std::filesystem::absolute(source);
    std::string name = escapeForMake(weakly_canonical(path.parent_path()) / path.filename());
    rule += " \\\n  " + name;
    // With a rule of its own, a file that was deleted does not stop Make.
    imports += name + ":\n";
  }
  return rule + "\n" + imports;
}

} // namespace pipec::cli
