// The target for `pipec inspect`: telling formats apart, inflating, and inferring schemas.

#include "pipec/Runtime/Inspect.h"

#include "Fuzz.h"
#include "Sources/File.h"
#include "pipec/Runtime/Error.h"

namespace pipec::fuzz {
namespace {

bool fuzzInspect(std::string_view input) {
  MemoryFile file(input);
  // A frame may ask libzstd for a window of 2 GiB, which libFuzzer takes for a fault.
  if (runtime::File(file.path()).compression() == runtime::Compression::Zstd)
    return false;
  try {
    return !inspect(file.path()).program.empty();
  } catch (const Error &error) {
    require(error.message().find(file.path()) != std::string::npos,
            "an error names its file: " + error.message());
    return false;
  }
}

const Registration kTarget("inspect", fuzzInspect);

} // namespace
} // namespace pipec::fuzz
