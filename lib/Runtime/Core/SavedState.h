// A saved position, and its bytes. docs/resuming.md defines them.

#ifndef PIPEC_RUNTIME_CORE_SAVED_STATE_H
#define PIPEC_RUNTIME_CORE_SAVED_STATE_H

#include "Core/Context.h"

namespace pipec::runtime {

struct SavedParameter {
  std::string name;
  /// For a message. Empty if the value is long or has no simple spelling.
  std::string spelling;
  uint64_t hash = 0;
};

/// All that a run's output depends on.
struct RunDescription {
  std::string pipeline;
  /// The first outlasts a renaming in the program, and the second a new release of the compiler.
  std::string fingerprint, textHash;
  uint64_t seed = 0;
  std::vector<SavedParameter> parameters;
  /// Sorted by hash, each once.
  std::vector<DataSet> dataSets;
  int64_t rank = 0, world = 1;
};

constexpr int64_t kLastEpoch = INT64_MAX / 2;

/// Where delivery stands.
struct Progress {
  Pass pass;
  int64_t outputs = 0;
};

struct SavedState {
  RunDescription run;
  Progress progress;
  /// The rows that all ranks together have had from `distribute`, or -1 if that is not known.
  int64_t dealt = -1;
  /// Of the plan that the hints are for.
  uint64_t planHash = 0;
  Hints hints;
};

std::string encodeState(SavedState state);
/// Throws Error.
SavedState decodeState(std::string_view bytes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_SAVED_STATE_H
