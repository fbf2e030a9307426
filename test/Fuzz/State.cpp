// The target for saved states.

#include "Core/SavedState.h"
#include "Fuzz.h"
#include "pipec/Runtime.h"

#include <xxhash.h>

namespace pipec::fuzz {
namespace {

using namespace runtime;

constexpr int kMostOutputs = 12;

Loader openLoader(const std::string &pipeline) {
  static const Artifact artifact = Artifact::load(storedArtifactPath());
  static const MemoryFile text("one\ntwo\nthree\nfour\nfive\nsix\nseven\n");
  LoaderOptions options{.pipeline = pipeline == "cached" ? "lines" : pipeline,
                        .threads = 1,
                        .memory = 1 << 24,
                        .cacheMemory = 1 << 24,
                        .rank = 0,
                        .world = 1};
  if (options.pipeline == "lines")
    options.params["path"] = text.path();
  return Loader(artifact, std::move(options));
}

/// A state that is forged may lead anywhere in the data, but nowhere else.
bool resume(Loader &loader, std::string_view state) {
  try {
    loader.loadState(state);
    loader.saveState();
    int outputs = 0;
    for (std::optional<Batch> batch; outputs < kMostOutputs && (batch = loader.next()); ++outputs)
      for (size_t field = 0; field < batch->fieldCount(); ++field)
        contentsOf((*batch)[field]);
    loader.saveState();
    return outputs > 0;
  } catch (const Error &) {
    return false;
  }
}

bool fuzzState(std::string_view input) {
  std::string bytes(input);
  if (bytes.size() >= 8)
    overwrite(bytes, bytes.size() - 8, XXH3_64bits(bytes.data(), bytes.size() - 8));
  try {
    SavedState state = decodeState(bytes);
    Loader loader = openLoader(state.run.pipeline);
    SavedState own = decodeState(loader.saveState());
    // The hashes of the program and the data are checksums too, and change with the compiler.
    state.run.fingerprint = own.run.fingerprint;
    state.planHash = own.planHash;
    if (state.run.parameters.size() == 1) {
      state.run.parameters = own.run.parameters;
      state.run.dataSets = own.run.dataSets;
    }
    return resume(loader, encodeState(state));
  } catch (const Error &) {
    return false;
  }
}

const Registration kTarget("state", fuzzState);

} // namespace
} // namespace pipec::fuzz
