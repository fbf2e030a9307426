// Reads a saved state without a loader.

#include "Core/SavedState.h"
#include "pipec/Runtime/Inspect.h"

namespace pipec {

StatePosition inspectState(std::string_view state) {
  runtime::SavedState saved = runtime::decodeState(state);
  return {.epoch = saved.progress.pass.epoch,
          .dealtBefore = saved.progress.pass.dealt,
          .outputs = saved.progress.outputs,
          .servesAnyRank = saved.dealt >= 0};
}

} // namespace pipec
