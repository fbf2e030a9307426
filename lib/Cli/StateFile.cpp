// Reads a state, and publishes one by renaming.

#include "pipec/Cli/StateFile.h"

#include "pipec/Cli/Interrupt.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Support/StateFormat.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

/// A file that is larger is something else, such as a model's checkpoint.
constexpr size_t kLargestState = 16 << 20;

struct Closer {
  void operator()(std::FILE *file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, Closer>;

Error cannot(ErrorKind kind, const char *action, const std::string &path,
             const std::string &reason) {
  return {kind, fmt::format("cannot {} the state '{}': {}", action, path, reason)};
}

/// Follows links, so that they stay links.
fs::path targetOf(const std::string &path) { return fs::weakly_canonical(fs::absolute(path)); }

void requireReplaceable(const std::string &path) {
  char head[kStateMagic.size() + sizeof kStateVersion];
  OpenFile file(std::fopen(path.c_str(), "rb"));
  size_t size = file ? std::fread(head, 1, sizeof head, file.get()) : 0;
  if (!kStateMagic.starts_with({head, std::min(size, kStateMagic.size())}))
    throw cannot(ErrorKind::Usage, "write", path, "it is some other file, which would be lost");
  if (uint64_t version = newerStateVersion({head, size}))
    throw cannot(ErrorKind::Usage, "write", path,
                 fmt::format("it has version {}, which a newer pipec saved", version));
}

} // namespace

void loadStateFile(const std::string &path, Loader &loader) {
  OpenFile file(std::fopen(path.c_str(), "rb"));
  if (!file)
    throw cannot(ErrorKind::Data, "read", path, std::strerror(errno));
  std::string state;
  char block[4096];
  while (!std::feof(file.get()) && state.size() <= kLargestState) {
    state.append(block, std::fread(block, 1, sizeof block, file.get()));
    if (std::ferror(file.get()))
      throw cannot(ErrorKind::Data, "read", path, std::strerror(errno));
  }
  try {
    loader.loadState(state);
  } catch (const Error &error) {
    throw Error(error.kind(), fmt::format("cannot resume from '{}': {}", path, error.message()));
  }
}

void checkStatePath(const std::string &path) {
  try {
    fs::path target = targetOf(path);
    if (fs::exists(target) && !fs::is_regular_file(target))
      throw cannot(ErrorKind::Usage, "write", path, "it is not a regular file");
    requireReplaceable(path);
    StagingFolder probe(target.parent_path());
  } catch (const fs::filesystem_error &error) {
    throw cannot(ErrorKind::Usage, "write", path, error.code().message());
  }
}

void saveStateFile(const std::string &path, const Loader &loader) {
  std::string state = loader.saveState();
  try {
    fs::path target = targetOf(path);
    StagingFolder(target.parent_path()).publish(target, state);
  } catch (const fs::filesystem_error &error) {
    throw cannot(ErrorKind::Data, "write", path, error.code().message());
  }
}

} // namespace pipec::cli
