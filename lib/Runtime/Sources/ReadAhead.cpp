// Turns what a source announces into transfers.

#include "Sources/ReadAhead.h"

#include "Core/Scope.h"

namespace pipec::runtime {

void ReadAhead::add(const std::string &path, int64_t offset, int64_t count) {
  std::ignore = context;
}

UpcomingFiles::UpcomingFiles(Scope &scope, const std::vector<std::string> &paths)
    : context(scope.context), paths(paths) {}

std::unique_ptr<InputStream> UpcomingFiles::open(size_t index, StreamOptions options) {
  return std::make_unique<InputStream>(context, paths[index], options);
}

bool isRemotePath(std::string_view path) { return path.find("://") != std::string_view::npos; }

} // namespace pipec::runtime
