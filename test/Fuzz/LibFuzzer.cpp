// Hands libFuzzer the target that PIPEC_FUZZ_TARGET names.

#include "Fuzz.h"

#include <cstdlib>

using namespace pipec::fuzz;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static const Target target = [] {
    const char *name = std::getenv("PIPEC_FUZZ_TARGET");
    require(name && targets().contains(name), "PIPEC_FUZZ_TARGET names a target");
    return targets().at(name);
  }();
  target({data, size});
  return 0;
}
