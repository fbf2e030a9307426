// What the compiler can tell of a pipeline without running it. This header needs neither MLIR nor
// LLVM. Each text is one line that is safe to show.

#ifndef PIPEC_DRIVER_EXPLANATION_H
#define PIPEC_DRIVER_EXPLANATION_H

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pipec {

/// Values of parameters by their names, spelt as on a command line.
using ParameterTexts = std::map<std::string, std::string>;

struct SourcePlace {
  std::string file;
  unsigned line = 0, column = 0;

  bool operator==(const SourcePlace &) const = default;
};

/// The memory that a stage keeps from one element to the next.
struct Holding {
  enum class Budget { None, Buffers, Caches, Own };

  std::string what;
  Budget budget = Budget::None;
  /// How many elements it holds, and the bytes that each takes there, where those are known.
  std::optional<int64_t> count, bytesEach;
  /// Of its own budget.
  int64_t capacity = 0;
};

struct ExplainedStage {
  std::string name;
  std::string arguments; ///< As in `root` or `64`.
  SourcePlace place;
  /// Places in the list of stages.
  std::vector<size_t> inputs;
  /// How many nested datasets it lies in. Their stages follow the stage that holds them, and the
  /// last of them gives its elements.
  int depth = 0;
  std::string elementType;
  std::optional<int64_t> length;
  /// Of an element, or of a full batch.
  std::optional<int64_t> bytes;

  // The rest is set only for a pipeline as it runs.

  bool isParallel = false;
  bool isOnDevice = false;
  /// What its body computes, as in `kernel: decode_image, resize`. Empty if it has none.
  std::string work;
  std::optional<Holding> holding;
  /// How it reaches a saved position. Empty if it only asks its input.
  std::string resume;
};

/// A rewrite that a pass made or refused.
struct Decision {
  SourcePlace place;
  std::string sourceLine;
  /// The word or the operator at that place, with its column if the line has it more than once.
  std::string subject;
  std::string pass, text;
  bool isRefusal = false;
};

struct Explanation {
  std::string name;
  std::string parameters; ///< As in `root: string, batch_size: i64 = 64`.
  SourcePlace place;
  /// Inputs come before their users.
  std::vector<ExplainedStage> written, run;
  /// By file and line, and there in the order in which they were made.
  std::vector<Decision> decisions;
  /// Sentences on what a resume costs, and on what may change at one.
  std::string resumeCost, resumeChanges;
};

} // namespace pipec

#endif // PIPEC_DRIVER_EXPLANATION_H
