// The files that `pipec build` writes for a build system, beside the artifact.

#include "pipec/Cli/BuildFiles.h"

#include "pipec/Runtime/Error.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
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

void checkSymbol(const std::string &symbol) {
  auto isWordPart = [](unsigned char character) {
    return std::isalnum(character) || character == '_';
  };
  if (symbol.empty() || !std::ranges::all_of(symbol, isWordPart) || std::isdigit(symbol.front()))
    throw Error(ErrorKind::Usage,
                fmt::format("--symbol needs an identifier of C, but got '{}'", symbol));
}

std::string formatHeader(const std::string &symbol) {
  return fmt::format(R"(/* Written by pipec build. */

#ifndef PIPEC_LINKED_{0}
#define PIPEC_LINKED_{0}

#ifdef __cplusplus
extern "C" {{
#endif

extern const struct PipecArtifact {0};

#ifdef __cplusplus
}}
#endif

#endif
)",
                     symbol);
}

} // namespace pipec::cli
