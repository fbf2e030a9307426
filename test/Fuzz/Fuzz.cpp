#include "Fuzz.h"

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sys/mman.h>
#include <unistd.h>

namespace pipec::fuzz {

std::map<std::string, Target> &targets() {
  static std::map<std::string, Target> all;
  return all;
}

void require(bool holds, std::string_view promise, std::source_location place) {
  if (holds)
    return;
  std::fprintf(stderr, "%s:%u: a promise is broken: %s\n", place.file_name(), place.line(),
               std::string(promise).c_str());
  std::abort();
}

size_t takeChoice(std::string_view &input, size_t count) {
  if (input.empty())
    return 0;
  auto byte = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return byte % count;
}

void overwrite(std::string &bytes, size_t at, uint64_t word) {
  std::memcpy(bytes.data() + at, &word, sizeof word);
}

std::string contentsOf(const Tensor &tensor) {
  std::string contents;
  for (int64_t extent : tensor.shape()) {
    require(extent >= 0, "no extent is negative");
    contents += std::to_string(extent) + ",";
  }
  if (tensor.type() != ScalarType::String)
    return contents.append(static_cast<const char *>(tensor.data()), tensor.bytes().size());
  for (int64_t index = 0; index < tensor.size(); ++index)
    contents.append(tensor.string(index)).append(",");
  return contents;
}

MemoryFile::MemoryFile(std::string_view bytes) : descriptor(memfd_create("input", MFD_CLOEXEC)) {
  require(write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes), "it can be written");
}

MemoryFile::~MemoryFile() { close(descriptor); }

std::string readFile(const std::filesystem::path &path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string storedArtifactPath() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("stored.so");
}

} // namespace pipec::fuzz
