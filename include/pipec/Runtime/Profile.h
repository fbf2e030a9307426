// Where a loader's time goes. docs/profiling.md explains the figures.

#ifndef PIPEC_RUNTIME_PROFILE_H
#define PIPEC_RUNTIME_PROFILE_H

#include "pipec/Runtime/Loader.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pipec {

namespace runtime {
class Recorder;
}

/// One kind of work in a stage, such as "reading", "decode_image" or "generated code".
struct PartProfile {
  std::string name;
  std::string location; ///< "file:line:column".
  /// Of a function, or the elements that generated code ran on. Zero for other work.
  int64_t calls = 0;
  double cpuSeconds = 0;
  /// The time of all the threads that were in it, asleep too.
  double threadSeconds = 0;

  /// The numbers above by name, as in "cpu_seconds".
  std::vector<LoaderStats::Entry> entries() const;
};

/// A stage as it runs, which may be several operators of the program.
struct StageProfile {
  std::string name;
  std::string location;
  /// All that it was made from, in the file of `location`.
  std::vector<int> lines;
  /// Above 0 in a nested dataset, whose stages follow the one that holds them.
  int nesting = 0;
  /// What it has yielded, ahead of the consumer too.
  int64_t elements = 0;
  int64_t bytes = 0;
  double cpuSeconds = 0;

  // These four add up to the time of the run.
  double busySeconds = 0;       ///< Some thread was working for it.
  double threadWaitSeconds = 0; ///< It had work ready, and no thread was free.
  double inputWaitSeconds = 0;  ///< It was wanted, and its input was not ready.
  double outputWaitSeconds = 0; ///< Nothing was asked of it, or its output had no room.

  /// The threads that worked for it: the mean while it was busy, and the most.
  double width = 0;
  int peakWidth = 0;
  /// The elements in its queue when one was taken, and those of them that were ready: both means.
  double queueDepth = 0, queueReady = 0;
  std::vector<PartProfile> parts;

  /// The numbers above by name, as in "input_wait_seconds".
  std::vector<LoaderStats::Entry> entries() const;
};

/// What a `cache()` would do, once it is full.
struct CacheForecast {
  /// It would follow this.
  std::string location;
  double bytesPerElement = 0;
  /// Nothing while the length of an epoch is unknown.
  std::optional<int64_t> bytes;
  double samplesPerSecond = 0;
};

/// The figures of a loader at one moment, and what follows from them.
struct Profile {
  /// Opening, and each pass from when its first output was asked for.
  double seconds = 0;
  /// The consumer spent so much of that waiting for outputs, and so much between its calls.
  double waitSeconds = 0, stepSeconds = 0;
  int64_t samples = 0;
  int threads = 0;
  /// The first is "setup": computing the pipeline's values, and loading vocabularies.
  std::vector<StageProfile> stages;
  /// Only where one would gain much.
  std::optional<CacheForecast> cache;
  /// Sentences for people. Their wording may change between releases.
  std::vector<std::string> advice;
  /// "FILE:LINE: " and what is slow there, or "consumer".
  std::string bottleneck;

  /// The numbers above by name, as in "wait_seconds".
  std::vector<LoaderStats::Entry> entries() const;
  /// What `pipec profile` prints: the table, the advice and the bottleneck's line.
  std::string text() const;
  /// One line.
  std::string json() const;
};

/// Reads the measurements of a loader whose option `profile` is set. Any thread may use it, and it
/// stays valid when the loader is gone. Each function throws Error in the child of a fork.
class Profiler {
public:
  explicit Profiler(std::shared_ptr<runtime::Recorder> recorder);

  Profile profile() const;
  /// A self-contained SVG image of the run so far.
  std::string timeline() const;
  /// The latest spans of each thread, in Chrome's JSON format for traces, which Perfetto opens.
  std::string trace() const;

private:
  std::shared_ptr<runtime::Recorder> recorder;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_PROFILE_H
