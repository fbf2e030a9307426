// Tries a cache after each stage whose work repeats, and strikes out the work that a hit would
// skip.

#include "Cache/MemoryStore.h"
#include "Cache/Recording.h"
#include "Core/Metering/Place.h"
#include "Profile/Judgement.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace pipec::runtime {
namespace {

constexpr double kLeastGain = 1.25;
constexpr double kSlotBytes = MemoryStore::kBookkeepingBytes + Recording::kUsualPositionBytes;
/// Passing on an element of a recorded order, and finding one by its identity.
constexpr double kReplaySeconds = 5e-9, kLookUpSeconds = 100e-9;
/// What one core reads from main memory and writes to it while all do, in bytes a second.
constexpr double kReadRate = 8e9, kWriteRate = 12e9;
/// Any more that a stage takes to arrange an element is the cost of its jobs.
constexpr double kArrangeSeconds = 50e-9;

/// A cache that holds the results of one stage, or of the steps in it that repeat.
class Trial {
public:
  Trial(const RunFigures &run, const StageFigures &stage) : run(run), stage(stage) {
    if (stage.hasKernel)
      trySteps();
    else if (stage.inputs.size() != 1 || stage.nestedOutput)
      tryWholeStage();
  }

  bool isPossible() const { return elements > 0 && !hasEffects; }

  /// What the pipeline would take for the same samples, with the cache full.
  double findSeconds(double cores) const {
    // Jobs are cut to last a certain time, so less work takes fewer of them.
    double all = 0, left = 0, stalls = 0;
    for (const StageFigures &each : run.stages) {
      for (const PartFigures &part : each.work) {
        bool isWork = part.work != Work::Arrange && part.work != Work::Open;
        all += isWork ? part.threadSeconds : 0;
        left += isWork ? shareLeftOf(part) * part.threadSeconds : 0;
        // A kernel that ran between slow decodes had the memory to itself.
        if (part.work == Work::Generated)
          stalls += shareLeftOf(part) * std::max(0.0, part.bytes / kWriteRate - part.cpuSeconds);
      }
    }
    auto shareOf = [&](const StageFigures &owner, const PartFigures &part) {
      if (part.work != Work::Arrange)
        return shareLeftOf(part);
      double rows = static_cast<double>(std::max(owner.elements, owner.kernelRows));
      return shareLeftOf(part) *
             std::clamp(ratio(rows * kArrangeSeconds, part.cpuSeconds), ratio(left, all), 1.0);
    };
    return std::max(elements * hitSeconds,
                    findLeastSeconds(run, cores, shareOf) +
                        (elements * hitSeconds + fetchedBytes / kReadRate + stalls) / cores);
  }

  Forecast describe(double seconds) const {
    static const std::set<std::string_view> keepElements = {"map", "shuffle", "prefetch", "repeat"};
    Forecast forecast{{location, bytesPerElement, std::nullopt,
                       ratio(static_cast<double>(run.totals.samples), seconds)}};
    const StageFigures *at = stage.hasKernel ? &run.stages[stage.inputs[0]] : &stage;
    // Each element is held once, however often it is repeated.
    std::optional<int64_t> length = at->length;
    while (true) {
      // A sample of a shuffle is another in each epoch.
      bool samples = (at->op == "take" || at->op == "distribute") && isReordered(*at);
      if (!samples && !keepElements.contains(at->op))
        break;
      const StageFigures &input = run.stages[at->inputs[0]];
      forecast.fillsSlowly |= samples && at->length && at->length != input.length;
      length = input.length ? input.length : length;
      at = &input;
    }
    constexpr double kMostBytes = 9e18;
    if (length)
      forecast.bytes = static_cast<int64_t>(
          std::min(bytesPerElement * static_cast<double>(*length), kMostBytes));
    forecast.precedesDraws = stage.hasKernel && !stage.hasFixedValues;
    forecast.splitsCode =
        !stage.hasFixedValues && std::ranges::any_of(stage.work, [&](const PartFigures &part) {
          return shareLeftOf(part) > 0 && shareLeftOf(part) < 1 / kLeastGain;
        });
    return forecast;
  }

private:
  const RunFigures &run;
  const StageFigures &stage;
  std::string location = stage.location;
  /// That the stage worked on.
  double elements = 0;
  double bytesPerElement = kSlotBytes;

  /// Whether its order changes with the epoch. That of `distribute` changes only with the ranks.
  bool isReordered(const StageFigures &at) const {
    if (at.hasFixedOrder || at.inputs.size() != 1 || at.op == "shuffle")
      return !at.hasFixedOrder;
    const StageFigures &input = run.stages[at.inputs[0]];
    return input.hasFixedOrder ? at.op != "distribute" : isReordered(input);
  }

  double shareLeftOf(const PartFigures &part) const {
    auto found = saved.find(&part);
    return found == saved.end() ? 1 : 1 - found->second;
  }

  /// For a source, and for a stage that joins datasets.
  void tryWholeStage() {
    if (!stage.hasFixedValues || !stage.hasFixedOrder)
      return;
    elements = static_cast<double>(stage.elements);
    bytesPerElement += ratio(static_cast<double>(stage.bytes), elements);
    saveAll(stage);
  }

  void trySteps() {
    // A filter's verdicts are not elements.
    if (stage.op != "map" && stage.op != "batch")
      return;
    double kept = 0;
    for (const PartFigures &part : stage.work) {
      saved[&part] = part.cache.saved;
      if (!part.cache.isKept)
        continue;
      elements = static_cast<double>(stage.kernelRows);
      kept += part.cache.keptBytes.value_or(ratio(std::max(part.bytes, part.wholeBytes), elements));
      location = part.location;
      // A crop that was decoded into the CPU's cache now comes from scattered rows of memory.
      if (part.wholeBytes > part.bytes)
        fetchedBytes += part.bytes;
      // What was written straight into a batch must now be copied there.
      if (part.work == Work::Generated && stage.op == "batch")
        fetchedBytes += part.bytes;
    }
    bytesPerElement += kept;
    const StageFigures &input = run.stages[stage.inputs[0]];
    if (input.hasFixedOrder)
      return saveAll(input);
    hitSeconds = kLookUpSeconds;
    saveMapsAndReads(input);
  }

  void saveOwn(const StageFigures &above) {
    for (const PartFigures &part : above.work) {
      saved[&part] = 1;
      hasEffects |= part.hasEffects;
    }
  }

  /// A complete cache stands in for an input that is the same in every epoch.
  void saveAll(const StageFigures &above) {
    if (saved.contains(&above.work.front()))
      return;
    saveOwn(above);
    for (size_t input : above.inputs)
      saveAll(run.stages[input]);
    if (above.nestedOutput)
      saveAll(run.stages[*above.nestedOutput]);
  }

  /// Else a hit skips the maps above the cache, and the reads that only they need.
  void saveMapsAndReads(const StageFigures &above) {
    if (above.op == "map" || (above.inputs.empty() && above.isAddressed))
      saveOwn(above);
    if (above.inputs.size() == 1 && !above.nestedOutput && (above.op == "map" || !above.hasKernel))
      saveMapsAndReads(run.stages[above.inputs[0]]);
  }

  std::map<const PartFigures *, double> saved;
  bool hasEffects = false;
  /// The work that a cache adds.
  double hitSeconds = kReplaySeconds, fetchedBytes = 0;
};

} // namespace

std::optional<Forecast> forecastCache(const RunFigures &run, const Bottleneck &bottleneck) {
  if (bottleneck.kind == Bottleneck::Kind::Consumer || run.totals.samples == 0 ||
      std::ranges::count(run.stages, "cache", &StageFigures::op) > 0)
    return std::nullopt;
  double present = run.seconds() - run.openSeconds;
  double cores = std::min(run.threads, run.cores);
  // Threads that were all busy have shown how much of the cores they get.
  if (bottleneck.kind == Bottleneck::Kind::Cores)
    cores = std::min(cores, ratio(run.cpuSeconds(), bottleneck.load * run.seconds()));

  std::optional<Forecast> best;
  auto withSteps = [&](double seconds) {
    return run.overlaps ? std::max(seconds, run.stepSeconds) : seconds + run.stepSeconds;
  };
  // A run may be slower than its work explains, and that is no gain of a cache's.
  double explained = withSteps(findLeastSeconds(run, cores, wholeShare));
  double bestSeconds = std::min(present, explained) / kLeastGain;
  for (const StageFigures &stage : std::span(run.stages).subspan(1)) {
    if (stage.nesting > 0)
      continue;
    Trial trial(run, stage);
    if (!trial.isPossible())
      continue;
    double seconds = withSteps(trial.findSeconds(cores));
    if (seconds >= bestSeconds)
      continue;
    bestSeconds = seconds;
    best = trial.describe(seconds);
  }
  return best;
}

} // namespace pipec::runtime
