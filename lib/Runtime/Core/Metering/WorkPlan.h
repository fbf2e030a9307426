// What the compiler says of a stage for the profiler's sake: the key "work" of docs/artifact.md.

#ifndef PIPEC_RUNTIME_CORE_METERING_WORK_PLAN_H
#define PIPEC_RUNTIME_CORE_METERING_WORK_PLAN_H

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace pipec::runtime {

/// What a cache would do for one step of a body.
struct Cacheability {
  /// The share of it that each epoch repeats, and a cache would save.
  double saved = 0;
  /// A cache would hold its results.
  bool isKept = false;
  /// For one element, where that is static.
  std::optional<double> keptBytes;
};

struct StepPlan {
  enum class Callee { None, DecodeImage, Resize, Builtin, Extern };

  Callee callee = Callee::None;
  /// Its place among the plan's built-ins or externs.
  size_t site = 0;
  std::string location;
  /// Of generated code: the line within a function that has most of it, if any.
  std::string innerLocation;
  /// Of a resize: its height and width, where those are static.
  std::optional<std::array<int64_t, 2>> target;
  Cacheability cache;
};

struct WorkPlan {
  /// Whether its elements, and their order, are the same in every epoch.
  bool hasFixedValues = false, hasFixedOrder = false;
  /// Those of its body, in the stage's file.
  std::vector<int> lines;
  std::vector<StepPlan> calls;
  /// The line that generates the most work, at a guess.
  std::optional<StepPlan> generated;
  /// Whether other lines generate work too.
  bool isFused = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_WORK_PLAN_H
