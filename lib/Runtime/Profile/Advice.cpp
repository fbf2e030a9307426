// Each piece of advice names the figure that it follows from.

#include "Core/Messages.h"
#include "Profile/Judgement.h"
#include "Profile/Wording.h"
#include "pipec/Support/Printable.h"

#include <algorithm>
#include <cmath>

namespace pipec::runtime {
namespace {

using Kind = Bottleneck::Kind;

/// A start that takes more of the run hides the steady rate.
constexpr double kLongStart = 0.3;
/// Threads that compute for less of their time are short of cores.
constexpr double kLeastCoreShare = 0.7;
/// A JPEG can be decoded at half its height and width.
constexpr double kLeastReduction = 4;

/// A source makes one for each element.
double countCalls(const StageFigures &stage, const PartFigures &part) {
  return static_cast<double>(part.calls > 0 ? part.calls : stage.elements);
}

class Adviser {
public:
  Adviser(const RunFigures &run, const Bottleneck &bottleneck) : run(run), bottleneck(bottleneck) {}

  std::vector<std::string> advise(const std::optional<Forecast> &cache) && {
    if (run.totals.samples == 0)
      return {"Nothing has been delivered, so these figures are only those of the start."};
    onStart();
    onOverlap();
    onWarmUp();
    if (bottleneck.kind == Kind::Consumer) {
      onConsumer();
      return std::move(advice);
    }
    if (bottleneck.kind == Kind::Cores)
      onCores();
    onCulprit(*bottleneck.stage, *bottleneck.part);
    onPresentCache();
    if (cache)
      onForecast(*cache);
    return std::move(advice);
  }

private:
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args &&...args) {
    advice.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  double rateIn(double seconds) const { return ratio(run.totals.samples, seconds); }

  void onStart() {
    double start = run.openSeconds + run.firstWaitSeconds;
    if (start > kLongStart * run.seconds())
      say("The first output took {}, which is {} of the run. A longer run would show the steady "
          "rate.",
          spellSeconds(start), spellShare(ratio(start, run.seconds())));
  }

  void onWarmUp() {
    constexpr double kNotableShare = 0.2;
    double cpu = 0;
    for (const StageFigures &stage : run.stages)
      for (const PartFigures &part : stage.work)
        cpu += part.isWarmUp ? part.cpuSeconds : 0;
    if (bottleneck.kind == Kind::Cores && cpu > kNotableShare * run.cpuSeconds())
      say("Touching new memory took {} of the CPU time, which a longer run would not add to.",
          spellShare(ratio(cpu, run.cpuSeconds())));
  }

  void onOverlap() {
    if (!run.isChunked)
      say("At -O0 elements go one at a time, and nothing overlaps. Profile -O2, which is the "
          "default.");
    else if (!run.overlaps)
      say("The consumer waited for {}, since the pipeline does not run ahead. End it with "
          "prefetch().",
          spellSeconds(run.waitSeconds));
  }

  void onConsumer() {
    double least = findLeastSeconds(run, std::min(run.threads, run.cores), wholeShare);
    double later = run.waitSeconds - run.firstWaitSeconds;
    say("After its first output the consumer waited for {} of the time.{}",
        spellShare(ratio(later, later + run.stepSeconds)),
        least > 0 && least < run.stepSeconds
            ? fmt::format(" The pipeline could give about {} samples/s.", spellRate(rateIn(least)))
            : "");
  }

  void onCores() {
    constexpr double kLeastLoad = 0.5;
    if (bottleneck.load < kLeastLoad && run.isChunked && run.overlaps)
      return say("Neither the cores nor any one stage is fully used. The stages take turns on one "
                 "thread, or their work is too brief to share, so more threads would not help.");
    double cpu = 0, held = 0;
    for (const StageFigures &stage : run.stages) {
      for (const PartFigures &part : stage.work) {
        cpu += part.isPooled ? part.cpuSeconds : 0;
        held += part.isPooled ? part.threadSeconds : 0;
      }
    }
    if (cpu < kLeastCoreShare * held)
      say("The threads that compute had a core for only {} of their time: {}.",
          spellShare(ratio(cpu, held)),
          run.threads > run.cores
              ? fmt::format("there are {} for {}", run.threads, withNoun(run.cores, "core"))
              : "other work on this machine takes the rest");
    else if (run.threads < run.cores && run.isChunked)
      say("It uses {} of the {} cores. Raise --threads.", run.threads, run.cores);
    // With no training step there is nothing to keep up with.
    constexpr double kLeastStepShare = 0.1;
    double needed = std::ceil(ratio(run.cpuSeconds(), run.stepSeconds));
    if (run.stepSeconds > kLeastStepShare * run.seconds() && needed > run.threads)
      say("To keep up with the consumer's {} samples/s, this work needs {} cores.",
          spellRate(rateIn(run.stepSeconds)), needed);
  }

  void onCulprit(const StageFigures &stage, const PartFigures &part) {
    if (part.work == Work::Decode)
      onDecode(stage, part);
    else if (part.work == Work::Extern)
      onExtern(stage, part);
    else if (part.work == Work::Read || part.work == Work::Inflate)
      onRead(stage, part);
    else if (part.work == Work::Generated && stage.isFused)
      say("The generated code of {} is that of lines {}, and line {} is the compiler's guess at "
          "the costliest. To time each map apart, add --disable-pass pipe-fuse-maps "
          "--disable-pass pipe-fuse-map-batch.",
          stage.name, spellLines(stage.lines),
          Place(part.location).relativeTo(Place(stage.location)));
    else if (part.work == Work::Transfer)
      say("{} reach the GPU each second. Send the smallest type, and convert it after to_device().",
          spellBytes(std::llround(ratio(run.totals.deviceBytes, part.busySeconds))));
    if (!part.innerLocation.empty())
      say("By the compiler's count, most of the generated code of line {} comes from {}.",
          Place(part.location).relativeTo(Place(stage.location)), Place(part.innerLocation).text());
  }

  void onDecode(const StageFigures &stage, const PartFigures &decode) {
    double resized = 0;
    for (const PartFigures &part : stage.work)
      resized += part.work == Work::Resize ? part.bytes : 0;
    double reduction = ratio(decode.bytes, resized);
    if (reduction >= kLeastReduction)
      say("The resize keeps 1 in {:.0f} of the decoded pixels. Store smaller images, or let "
          "--approximate decode JPEGs at a reduced scale, which changes the output.",
          reduction);
  }

  void onExtern(const StageFigures &stage, const PartFigures &callee) {
    if (bottleneck.kind == Kind::Lock)
      return say(
          "The {} computes for {} a call. Such externs share one core with each other and with "
          "the consumer, whose times include waiting for it. Write it in the language or as a "
          "plugin, or spread the pipeline over processes with pipec.ray.",
          printable(callee.name),
          spellSeconds(ratio(callee.cpuSeconds, countCalls(stage, callee))));
    std::string cost =
        fmt::format("The {} takes {} a call, and computes for {} of that.", printable(callee.name),
                    spellSeconds(ratio(callee.threadSeconds, countCalls(stage, callee))),
                    spellShare(ratio(callee.cpuSeconds, callee.threadSeconds)));
    if (callee.hasEffects)
      cost += " If its calls may overlap, declare it `extern pure fn`.";
    else if (stage.inputs.empty() && bottleneck.kind == Kind::Sequence)
      cost += " To read side by side, interleave several instances or, if it has a length, allow "
              "concurrent calls of its `get`.";
    advice.push_back(cost);
  }

  void onRead(const StageFigures &stage, const PartFigures &part) {
    std::string rate = spellBytes(std::llround(ratio(part.bytes, part.busySeconds)));
    bool waits = 2 * part.cpuSeconds < part.threadSeconds;
    if (bottleneck.kind == Kind::Sequence && stage.inputs.empty() && stage.nesting == 0 &&
        !stage.isAddressed)
      say("{} reads one file at a time, at {}/s. With the data in several files, "
          "list_files(...).interleave(...) reads them side by side.",
          stage.name, rate);
    else if (waits && part.work == Work::Read)
      say("The storage gives {}/s, and an element waits {} for it. A local copy, such as "
          "cache(directory) keeps, would spare that{}.",
          rate, spellSeconds(ratio(part.threadSeconds, countCalls(stage, part))),
          stage.op == "image_folder" || stage.op == "files"
              ? ", and shards in place of single files would need fewer requests"
              : "");
  }

  void onPresentCache() {
    auto cache = std::ranges::find(run.stages, "cache", &StageFigures::op);
    if (cache == run.stages.end())
      return;
    const LoaderStats &totals = run.totals;
    std::string place = Place(cache->location).text();
    double misses = static_cast<double>(totals.cacheMisses);
    double hits = static_cast<double>(totals.cacheHits + totals.diskCacheHits);
    constexpr double kFull = 0.95, kFewMisses = 0.05;
    int64_t budget = cache->capacity.value_or(run.cacheBudget);
    if (!cache->isOnDisk &&
        static_cast<double>(totals.cacheBytes) >= kFull * static_cast<double>(budget))
      say("The cache at {} has used up its budget of {}, and {} of the elements missed it. Raise "
          "{}.",
          place, spellBytes(budget), spellShare(ratio(misses, hits + misses)),
          cache->capacity ? "--auto-cache" : "--cache-memory");
    else if (misses > kFewMisses * hits)
      say("{} of the elements were still filling the cache at {}. A longer run would show the "
          "rate once it is full.",
          spellShare(ratio(misses, hits + misses)), place);
  }

  void onForecast(const Forecast &cache) {
    std::string size = cache.bytes
                           ? spellBytes(*cache.bytes)
                           : spellBytes(std::llround(cache.bytesPerElement)) + " for each element";
    double present = rateIn(run.seconds() - run.openSeconds);
    say("A cache() after the work at {} would need {}, and give about {} samples/s {}, {} times as "
        "many.",
        Place(cache.location).text(), size, spellRate(cache.samplesPerSecond),
        cache.fillsSlowly ? "once it is full" : "from the second epoch on",
        spellRate(std::round(10 * ratio(cache.samplesPerSecond, present)) / 10));
    std::string &text = advice.back();
    if (cache.precedesDraws)
      text += " It goes before the random steps, so split a map that has both.";
    if (cache.fillsSlowly)
      text += " Filling it takes many epochs, since each meets only a sample of the data.";
    if (cache.splitsCode)
      text += " That rate is a rough guess, since it would cut generated code in two.";
    if (bottleneck.kind == Kind::Lock)
      text += " It may give more, since the other times include waiting for the lock.";
    if (cache.bytes > run.cacheBudget)
      text += fmt::format(" The budget, --cache-memory, is only {}.", spellBytes(run.cacheBudget));
  }

  const RunFigures &run;
  const Bottleneck &bottleneck;
  std::vector<std::string> advice;
};

} // namespace

std::vector<std::string> advise(const RunFigures &run, const Bottleneck &bottleneck,
                                const std::optional<Forecast> &cache) {
  return Adviser(run, bottleneck).advise(cache);
}

} // namespace pipec::runtime
