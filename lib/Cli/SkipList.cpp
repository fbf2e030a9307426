// The file of `--list-skipped`.

#include "pipec/Cli/SkipList.h"

#include "pipec/Runtime/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace pipec::cli {

static Error cannotWrite(ErrorKind kind, const std::string &path) {
  return {kind, fmt::format("cannot write the list of skipped elements to '{}': {}", path,
                            std::strerror(errno))};
}

SkipList::SkipList(std::string path) : path(std::move(path)), file(this->path) {
  if (!file)
    throw cannotWrite(ErrorKind::Usage, this->path);
}

void SkipList::add(std::string error) {
  if (!listed.insert(std::hash<std::string>()(error)).second)
    return;
  std::ranges::replace(error, '\n', ' ');
  if (!(file << error << '\n' << std::flush))
    throw cannotWrite(ErrorKind::Usage, path);
}

} // namespace pipec::cli
