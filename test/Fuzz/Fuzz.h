// What the fuzz targets share. docs/reliability.md says how they are run.

#ifndef PIPEC_TEST_FUZZ_FUZZ_H
#define PIPEC_TEST_FUZZ_FUZZ_H

#include "pipec/Runtime/Tensor.h"

#include <filesystem>
#include <map>
#include <source_location>
#include <string>
#include <string_view>

namespace pipec::fuzz {

/// Gives an input to a parser, and returns whether the parser made something of it. The seeds are
/// tested for that, so a target cannot stop at a checksum unnoticed.
using Target = bool (*)(std::string_view input);

std::map<std::string, Target> &targets();

struct Registration {
  Registration(const char *name, Target target) noexcept { targets().emplace(name, target); }
};

/// Aborts unless the promise holds.
void require(bool holds, std::string_view promise,
             std::source_location place = std::source_location::current());

/// Takes the first byte off an input, as a choice among `count` ways to read the rest.
size_t takeChoice(std::string_view &input, size_t count = 256);

/// Writes a word over 8 of the bytes.
void overwrite(std::string &bytes, size_t at, uint64_t word);

/// The shape and the values as bytes. Making them reads all that the tensor claims to have.
std::string contentsOf(const Tensor &tensor);

/// A file that lies in memory.
class MemoryFile {
public:
  explicit MemoryFile(std::string_view bytes);
  MemoryFile(const MemoryFile &) = delete;
  ~MemoryFile();

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor); }

private:
  int descriptor;
};

std::string readFile(const std::filesystem::path &path);
/// The artifact of stored.pipe, which lies beside the executable.
std::string storedArtifactPath();

} // namespace pipec::fuzz

#endif // PIPEC_TEST_FUZZ_FUZZ_H
