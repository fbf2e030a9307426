// Each thing that could hold a run back has a load, the share of the run for which it was fully
// used, and the highest is the bottleneck. Loads are of time on the clock, so a thread that another
// process keeps from its core still counts as used.

#include "Profile/Judgement.h"
#include "Profile/Wording.h"
#include "pipec/Support/Printable.h"

#include <fmt/core.h>

#include <algorithm>

namespace pipec::runtime {
namespace {

using Kind = Bottleneck::Kind;

/// A consumer that waits less than this, once it has its first output, is fed well enough.
constexpr double kToleratedWait = 0.05;
/// Work on fewer threads than this, on average, is done in sequence.
constexpr double kLeastParallelWidth = 1.25;
/// Reads and callbacks that run ahead are always under way, even when nothing waits for them. So
/// they are at fault only if the cores' load is less than this.
constexpr double kMostLatencyLoad = 0.8;
/// Externs that take turns are held back by that if they compute on so many cores. On more, they
/// let go of their lock.
constexpr double kLeastLockLoad = 0.75, kMostLockLoad = 1.2;

/// The work of a stage that does not share the threads that compute.
struct OwnWork {
  OwnWork(const StageFigures &stage, const Shares &shareOf) {
    for (const PartFigures &part : stage.work) {
      double share = shareOf(stage, part);
      if (part.isPooled || share == 0)
        continue;
      busy += share * part.busySeconds;
      threads += share * part.threadSeconds;
      cpu += share * part.cpuSeconds;
      if (!longest || part.threadSeconds > longest->threadSeconds)
        longest = &part;
    }
    busy = std::min(busy, stage.busySeconds);
  }

  bool isSequential() const { return threads < kLeastParallelWidth * busy; }
  bool mostlyWaits() const { return 2 * cpu < threads; }

  double busy = 0, threads = 0, cpu = 0;
  const PartFigures *longest = nullptr;
};

Bottleneck weighCores(const RunFigures &run) {
  Bottleneck cores{Kind::Cores};
  double used = 0;
  for (const StageFigures &stage : run.stages) {
    for (const PartFigures &part : stage.work) {
      used += part.isPooled ? part.threadSeconds : part.cpuSeconds;
      if (!part.isWarmUp && (!cores.part || part.cpuSeconds > cores.part->cpuSeconds))
        cores = {Kind::Cores, &stage, &part};
    }
  }
  cores.load = std::min(1.0, ratio(used, run.threads * run.seconds()));
  return cores;
}

Bottleneck weighLock(const RunFigures &run) {
  Bottleneck lock{Kind::Lock};
  for (const StageFigures &stage : run.stages) {
    for (const PartFigures &part : stage.work) {
      if (!part.takesTurns)
        continue;
      lock.load += ratio(part.cpuSeconds, run.seconds() - run.openSeconds);
      if (!lock.part || part.cpuSeconds > lock.part->cpuSeconds)
        lock = {Kind::Lock, &stage, &part, lock.load};
    }
  }
  return lock;
}

Bottleneck weighStage(const RunFigures &run, const StageFigures &stage) {
  OwnWork own(stage,
              [](const StageFigures &, const PartFigures &part) { return part.isWarmUp ? 0 : 1; });
  double load = std::min(1.0, ratio(own.busy, run.seconds()));
  if (own.isSequential())
    return {Kind::Sequence, &stage, own.longest, load};
  return {Kind::Latency, &stage, own.longest, own.mostlyWaits() ? load : 0};
}

double rank(const Bottleneck &candidate) {
  return candidate.kind == Kind::Latency ? std::min(candidate.load, kMostLatencyLoad)
                                         : candidate.load;
}

bool isConsumerSlower(const RunFigures &run) {
  double start = run.openSeconds + run.firstWaitSeconds;
  double later = run.waitSeconds - run.firstWaitSeconds;
  if (!run.overlaps)
    return run.stepSeconds > start + later;
  return run.stepSeconds > start && later < kToleratedWait * (later + run.stepSeconds);
}

} // namespace

Bottleneck findBottleneck(const RunFigures &run) {
  // All who wait for that lock look slow, the consumer too.
  if (Bottleneck lock = weighLock(run);
      lock.load > kLeastLockLoad && lock.load < kMostLockLoad &&
      lock.load * run.threads >= ratio(run.cpuSeconds(), run.seconds()))
    return lock;
  if (isConsumerSlower(run))
    return {.load = ratio(run.stepSeconds, run.seconds())};
  Bottleneck worst = weighCores(run);
  for (const StageFigures &stage : run.stages)
    if (Bottleneck candidate = weighStage(run, stage); rank(candidate) > rank(worst))
      worst = candidate;
  return worst;
}

std::string nameWork(const StageFigures &stage, const PartFigures &part) {
  bool isCall = part.work != Work::Generated && (part.calls > 0 || part.work == Work::Extern);
  return printable(isCall ? part.name : fmt::format("{} in {}", part.name, stage.name));
}

std::string describeBottleneck(const RunFigures &run, const Bottleneck &bottleneck) {
  if (bottleneck.kind == Kind::Consumer)
    return "consumer";
  const PartFigures &part = *bottleneck.part;
  std::string subject = Place(part.location).text() + ": " + nameWork(*bottleneck.stage, part);
  if (bottleneck.kind == Kind::Cores)
    return fmt::format("{} takes {} of the CPU time, with {} {} busy", subject,
                       spellShare(ratio(part.cpuSeconds, run.cpuSeconds())),
                       withNoun(run.threads, "thread"), spellShare(bottleneck.load));
  if (bottleneck.kind == Kind::Lock)
    return fmt::format("{} computes for {} of the run, under a lock such as Python's GIL", subject,
                       spellShare(std::min(1.0, ratio(part.cpuSeconds, run.seconds()))));
  constexpr double kNotableShare = 0.1;
  double own = std::min(1.0, ratio(part.busySeconds, run.seconds()));
  std::string share = spellShare(own) + " of the run";
  if (bottleneck.load > own + kNotableShare)
    share += " and its whole stage " + spellShare(bottleneck.load);
  if (bottleneck.kind == Kind::Sequence)
    return fmt::format("{} takes {}, on one thread", subject, share);
  return fmt::format("{} takes {}, on {:.1f} threads that mostly wait", subject, share,
                     ratio(part.threadSeconds, part.busySeconds));
}

double findLeastSeconds(const RunFigures &run, double cores, const Shares &shareOf) {
  auto counted = [&](const StageFigures &stage, const PartFigures &part) {
    return part.work == Work::Open ? 0 : shareOf(stage, part);
  };
  double cpu = 0, longest = 0, inTurn = 0, locked = 0;
  for (const StageFigures &stage : run.stages) {
    for (const PartFigures &part : stage.work) {
      cpu += counted(stage, part) * part.cpuSeconds;
      locked += part.takesTurns ? counted(stage, part) * part.cpuSeconds : 0;
      inTurn += counted(stage, part) * part.threadSeconds;
    }
    OwnWork own(stage, counted);
    // On busy cores, work that does not wait takes longer on the clock than it needs.
    double needed = own.mostlyWaits() ? own.threads : own.cpu;
    longest = std::max(longest, own.isSequential() ? needed : ratio(needed, stage.peakWidth));
  }
  if (weighLock(run).load < kMostLockLoad)
    longest = std::max(longest, locked);
  return run.isChunked ? std::max(longest, ratio(cpu, cores)) : inTurn;
}

} // namespace pipec::runtime
