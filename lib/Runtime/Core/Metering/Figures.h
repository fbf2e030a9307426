// What was measured in a run, and what the plan says of it. The judgement needs nothing else.

#ifndef PIPEC_RUNTIME_CORE_METERING_FIGURES_H
#define PIPEC_RUNTIME_CORE_METERING_FIGURES_H

#include "Core/Metering/Charge.h"
#include "Core/Metering/WorkPlan.h"
#include "pipec/Runtime/Loader.h"
#include "pipec/Runtime/Profile.h"

namespace pipec::runtime {

struct PartFigures : PartProfile {
  Work work = Work::Arrange;
  /// By which the history knows it.
  uint32_t account = 0;
  /// It shares the threads that compute, and never waits.
  bool isPooled = false;
  /// It calls an `extern fn` that is not pure.
  bool hasEffects = false;
  /// It calls an extern with PIPEC_SHARED_LOCK.
  bool takesTurns = false;
  /// Of generated code: the line within a function that has most of it, if any.
  std::string innerLocation;
  /// A longer run does no more of it, so it is never the culprit.
  bool isWarmUp = false;
  Cacheability cache;
  /// While at least one thread was in it.
  double busySeconds = 0;
  /// What it made or read. A decode may have made only windows of the `wholeBytes`.
  double bytes = 0, wholeBytes = 0;
};

struct StageFigures : StageProfile {
  /// Its operator. The name of an extern source is the extern's, and could be any.
  std::string op;
  /// Places in the list of stages. The last of the nested stages is `nestedOutput`.
  std::vector<size_t> inputs;
  std::optional<size_t> nestedOutput;
  bool hasKernel = false;
  /// Its generated code comes from several lines of the pipeline.
  bool isFused = false;
  bool hasFixedValues = false, hasFixedOrder = false;
  /// Of a source: it yields references, which a cache's hit leaves unread.
  bool isAddressed = false;
  /// Of a cache: it keeps files, or has a budget of its own.
  bool isOnDisk = false;
  std::optional<int64_t> capacity;
  /// The elements of one pass, where that is known.
  std::optional<int64_t> length;
  /// The elements that its kernel ran on.
  int64_t kernelRows = 0;
  /// They become the `parts`.
  std::vector<PartFigures> work;
};

struct RunFigures {
  /// Opening, the consumer's waits, its steps, and working ahead between passes make up the run.
  double openSeconds = 0, waitSeconds = 0, stepSeconds = 0, aheadSeconds = 0;
  /// The part of `waitSeconds` that was for the first output.
  double firstWaitSeconds = 0;
  int threads = 1, cores = 1;
  /// Whether the pipeline works during the consumer's steps.
  bool overlaps = true;
  /// False at -O0.
  bool isChunked = true;
  int64_t cacheBudget = 0;
  LoaderStats totals;
  /// The first is the pipeline's setup.
  std::vector<StageFigures> stages;

  double seconds() const { return openSeconds + waitSeconds + stepSeconds + aheadSeconds; }
  double cpuSeconds() const {
    double seconds = 0;
    for (const StageFigures &stage : stages)
      for (const PartFigures &part : stage.work)
        seconds += part.cpuSeconds;
    return seconds;
  }
};

/// Zero where there is nothing to divide by.
inline double ratio(double above, double below) { return below > 0 ? above / below : 0; }

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_FIGURES_H
