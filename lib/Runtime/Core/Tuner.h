// Chooses the size of jobs, the width of blocking stages and the depth of queues. It is told of
// times, and has no clock or thread. docs/tuning.md gives the rules.

#ifndef PIPEC_RUNTIME_CORE_TUNER_H
#define PIPEC_RUNTIME_CORE_TUNER_H

#include <atomic>
#include <chrono>
#include <cstdint>

namespace pipec::runtime {

using Seconds = std::chrono::duration<double>;

/// How many rows make a job. Threads share it without a lock, since a lost update does no harm.
class GrainTuner {
public:
  /// For work that may block, whose rows may turn slow at any time.
  static constexpr Seconds kJob{500e-6};
  /// For work that only computes. One thread submits all jobs, and fewer leave it less to do.
  static constexpr Seconds kComputeJob{2e-3};
  /// A guess for what may block, which makes a job of each row.
  static constexpr Seconds kSlowRow{1e-3};

  explicit GrainTuner(Seconds guess = kSlowRow, Seconds job = kJob) : job(job), perRow(guess) {}

  void record(int64_t rows, Seconds elapsed);

  /// At most `most`, and `growth` times the rows measured, since the guess may be far too low.
  int64_t grain(int64_t most, int64_t growth) const;
  Seconds rowTime() const { return perRow; }

private:
  const Seconds job;
  std::atomic<Seconds> perRow;
  std::atomic<int64_t> measuredRows = 0;
};

/// How many jobs of a blocking stage run at once.
class WidthTuner {
public:
  struct Limits {
    int narrowest = 1, first = 1, widest = 1;
    /// Rows that take less do not wait for anything, so more threads cannot help.
    Seconds slowRow{0};
  };
  struct Job {
    int64_t rows = 1;
    Seconds queued{0}; ///< With its inputs ready, for want of a thread.
    Seconds running{0};
    int concurrency = 1; ///< How many ran when it started, itself included.
  };

  explicit WidthTuner(Limits limits) : limits(limits), current(limits.first) {}

  void record(const Job &job);
  int width() const { return current; }

private:
  void decide();

  const Limits limits;
  int current;
  /// The sums of a round, with the greatest concurrency.
  Job round{.rows = 0};
  int roundJobs = 0;
  /// While a new width is on trial: the one before, and the time of a row there.
  int formerWidth = 0;
  Seconds formerRowTime{0};
  /// The rounds for which a failed trial bars the next.
  int pause = 0;
  /// The jobs that began at another width, and so say nothing about this one.
  int staleJobs = 0;
};

/// How many chunks a queue holds.
class DepthTuner {
public:
  /// One that the consumer waits for, one to start on meanwhile, and one against uneven costs.
  static constexpr int64_t kFewestChunks = 3;

  struct Contents {
    int64_t chunks = 0, bytes = 0, largest = 0;
  };
  /// The consumer has taken a chunk.
  struct Take {
    Seconds elapsed{0}; ///< Since the take before.
    Seconds waited{0};  ///< The part of that for which it had nothing.
    /// If the queue held its producer back while threads had nothing to do: its chunks then.
    int64_t heldBackAt = 0;
  };

  DepthTuner(int threads, int64_t budget);

  bool hasRoom(const Contents &queue) const;
  void record(const Take &take);
  /// The chunks that waits have earned it. It is zero where the first depth does.
  int64_t earnedDepth() const { return earned; }

private:
  const int threads;
  const int64_t mostBytes;
  int64_t earned = 0;
  Take round;
  int64_t roundTakes = 0;
  int64_t formerHeldBackAt = 0;
  int calmRounds = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_TUNER_H
