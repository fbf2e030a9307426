// The jobs of one stage that may block.

#ifndef PIPEC_RUNTIME_CORE_STRAND_H
#define PIPEC_RUNTIME_CORE_STRAND_H

#include "Core/Tuner.h"

#include <functional>
#include <queue>

namespace pipec::runtime {

struct Job;

class Stopwatch {
public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start; }

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

struct YoungerJob {
  bool operator()(const Job *a, const Job *b) const;
};
/// Gives the oldest job first.
class JobQueue : public std::priority_queue<Job *, std::vector<Job *>, YoungerJob> {
public:
  /// So that it holds `jobs` without allocating.
  void reserve(size_t jobs) {
    if (jobs > c.capacity())
      c.reserve(2 * jobs);
  }
};

/// Does rows from `begin` towards `end`, at least one, and returns where it stopped.
using RowWork = std::function<int64_t(int64_t begin, int64_t end)>;

/// Limits how many of its jobs run at once. It must last until their outputs are ready.
class Strand {
public:
  /// Rows that were fast may turn slow. A job should then stop after this time, and the scheduler
  /// shares out the rest.
  static constexpr Seconds kLongestJob = 8 * GrainTuner::kJob;
  static constexpr int64_t kMostRows = 4096;

  /// Runs one job at a time, in the order of their submission.
  Strand() : tuner({}), isOrdered(true) {}
  explicit Strand(WidthTuner::Limits limits) : tuner(limits) {}

private:
  friend class Scheduler;

  // The scheduler's lock guards these.
  WidthTuner tuner;
  const bool isOrdered = false;
  JobQueue queue;
  int running = 0;
  int64_t unfinished = 0;
  Job *latest = nullptr; ///< If it is ordered, and that job is unfinished.
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_STRAND_H
