// The file of `--list-skipped`.

#include "pipec/Cli/SkipList.h"

#include "pipec/Runtime/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace pipec::cli {

static Error cannotWrite(ErrorKind kind, const std::string &path) {
  return {kind, fmt::format("cannot write the list of skipped elements to '{}': {}", path,
                            std::strerror(errno))};
}

/// Each line of a list is an error.
static bool isOtherFile(const std::string &path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || path.starts_with("/dev/"))
    return false;
  char head[8192];
  std::ifstream file(path, std::ios::binary);
  std::string_view text(head, file.read(head, sizeof head).gcount());
  return !text.empty() && text.substr(0, text.find('\n')).find("error: ") == std::string_view::npos;
}

SkipList::SkipList(std::string given) : path(std::move(given)) {
  if (isOtherFile(path))
    throw Error(ErrorKind::Usage, fmt::format("cannot write the list of skipped elements to '{}': "
                                              "it is some other file, which would be lost",
                                              path));
  file.open(path);
  if (!file)
    throw cannotWrite(ErrorKind::Usage, path);
}

void SkipList::add(std::string error) {
  if (!listed.insert(std::hash<std::string>()(error)).second)
    return;
  std::ranges::replace(error, '\n', ' ');
  if (!(file << error << '\n' << std::flush))
    throw cannotWrite(ErrorKind::Transport, path);
}

} // namespace pipec::cli
