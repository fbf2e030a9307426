// What follows from the figures of a run. Nothing here has a clock or a thread. docs/profiling.md
// gives the rules.

#ifndef PIPEC_RUNTIME_PROFILE_JUDGEMENT_H
#define PIPEC_RUNTIME_PROFILE_JUDGEMENT_H

#include "Core/Metering/Figures.h"

namespace pipec::runtime {

/// What holds a run back. It points into the figures.
struct Bottleneck {
  enum class Kind {
    Consumer,
    Cores,    ///< All the threads that compute are busy.
    Sequence, ///< A stage works on one thread, all the time.
    Lock,     ///< Externs that take turns use all of the one core that this leaves them.
    Latency,  ///< A stage waits on several threads, and leaves the cores idle.
  };

  Kind kind = Kind::Consumer;
  /// Null for the consumer.
  const StageFigures *stage = nullptr;
  const PartFigures *part = nullptr;
  /// The share of the run for which that was so.
  double load = 0;
};

Bottleneck findBottleneck(const RunFigures &run);
/// "FILE:LINE: ..." or "consumer".
std::string describeBottleneck(const RunFigures &run, const Bottleneck &bottleneck);
/// As in "decode_image" or "reading in tfrecord".
std::string nameWork(const StageFigures &stage, const PartFigures &part);

/// How long the pipeline would take, on so many cores and with nothing in its way, for the given
/// share of each part. Opening does not count.
using Shares = std::function<double(const StageFigures &, const PartFigures &)>;
double findLeastSeconds(const RunFigures &run, double cores, const Shares &shareOf);
inline double wholeShare(const StageFigures &, const PartFigures &) { return 1; }

struct Forecast : CacheForecast {
  /// An epoch meets only some of its elements, and other ones each time.
  bool fillsSlowly = false;
  /// The same stage goes on to steps that differ in each epoch.
  bool precedesDraws = false;
  /// It would cut generated code in two, whose shares are not measured.
  bool splitsCode = false;
};

/// Where a cache would gain most. Nothing if the pipeline has one, or none would gain much.
std::optional<Forecast> forecastCache(const RunFigures &run, const Bottleneck &bottleneck);

std::vector<std::string> advise(const RunFigures &run, const Bottleneck &bottleneck,
                                const std::optional<Forecast> &cache);

/// All of the above.
Profile judge(const RunFigures &run);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PROFILE_JUDGEMENT_H
