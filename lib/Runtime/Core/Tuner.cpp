// The rules of tuning. None of them can change what a pipeline yields.

#include "Core/Tuner.h"

#include <algorithm>
#include <utility>

namespace pipec::runtime {
namespace {

/// The weight of one job in the estimate of a row's time.
constexpr double kSmoothing = 0.25;

constexpr int kFewestRoundJobs = 4;
/// Jobs that queue for this share of their running time want more threads.
constexpr double kQueuedShare = 0.1;
/// A wider stage must raise the throughput by this share of what it could at best.
constexpr double kLeastGain = 0.25;
constexpr int kPauseRounds = 32;

/// Small chunks are queued up to both of these from the start, for each thread.
constexpr int64_t kChunksPerThread = 16;
constexpr int64_t kBytesPerThread = 8 << 20;
/// Waits deepen a queue up to these.
constexpr int64_t kMostChunks = 256;
constexpr int64_t kMostBytesPerThread = 80 << 20;
constexpr int64_t kQueuesPerBudget = 4;

constexpr Seconds kShortestRound{10e-3};
/// Longer than a busy machine keeps a thread from its core.
constexpr Seconds kPause{100e-3};
/// A consumer that waits for this share of a round is starved.
constexpr double kStarvedShare = 0.25;
constexpr int kCalmRounds = 14;

} // namespace

void GrainTuner::record(int64_t rows, Seconds elapsed) {
  Seconds sample = std::max(elapsed, Seconds(1e-9)) / static_cast<double>(rows);
  Seconds previous = perRow;
  // A job that lost its core for a while must not shrink the next ones to nothing.
  perRow = measuredRows == 0 ? sample
                             : previous + kSmoothing * (std::min(sample, 4 * previous) - previous);
  measuredRows += rows;
}

int64_t GrainTuner::grain(int64_t most, int64_t growth) const {
  most = std::clamp<int64_t>(most, 1, growth * (1 + measuredRows));
  return static_cast<int64_t>(std::clamp(job / rowTime(), 1.0, static_cast<double>(most)));
}

void WidthTuner::record(const Job &job) {
  if (staleJobs > 0) {
    --staleJobs;
    return;
  }
  round.rows += job.rows;
  round.queued += job.queued;
  round.running += job.running;
  round.concurrency = std::max(round.concurrency, job.concurrency);
  if (++roundJobs < std::max(kFewestRoundJobs, std::min(current, round.concurrency)))
    return;
  int before = current;
  decide();
  staleJobs = current == before ? 0 : std::min(before, round.concurrency) - 1;
  round = {.rows = 0};
  roundJobs = 0;
}

void WidthTuner::decide() {
  Seconds rowTime = round.running / static_cast<double>(round.rows);
  int former = std::exchange(formerWidth, 0);
  pause = std::max(pause - 1, 0);
  bool lacksThreads = round.queued > kQueuedShare * round.running;
  auto tryWidth = [&](int width) {
    formerWidth = std::exchange(current, std::clamp(width, limits.narrowest, limits.widest));
    formerRowTime = rowTime;
  };
  // Jobs that contend for a core, a lock or a device only slow each other down.
  auto pays = [](double widening, Seconds narrowTime, Seconds wideTime) {
    return widening <= 1 || widening * (narrowTime / wideTime) >= 1 + kLeastGain * (widening - 1);
  };

  if (rowTime < limits.slowRow || (!lacksThreads && round.concurrency <= current / 4)) {
    current = std::max(limits.narrowest, current / 2);
    pause = 0;
  } else if (former >= current) {
    // A narrower width was on trial, or none was left to try.
    if (pays(static_cast<double>(former) / current, rowTime, formerRowTime)) {
      current = former;
      pause = kPauseRounds;
    } else {
      tryWidth(current / 2);
    }
  } else if (former > 0 &&
             !pays(static_cast<double>(round.concurrency) / former, formerRowTime, rowTime)) {
    // Even the width before may be more than pays.
    current = former;
    rowTime = formerRowTime;
    tryWidth(former / 2);
  } else if (lacksThreads && pause == 0 && current < limits.widest) {
    tryWidth(current * 2);
  } else if (lacksThreads && pause == 0) {
    tryWidth(current / 2);
  }
}

DepthTuner::DepthTuner(int threads, int64_t budget)
    : threads(threads),
      mostBytes(std::min(kMostBytesPerThread * threads, budget / kQueuesPerBudget)) {}

bool DepthTuner::hasRoom(const Contents &queue) const {
  return queue.chunks < kFewestChunks ||
         (queue.chunks < kChunksPerThread * threads && queue.bytes < kBytesPerThread * threads) ||
         (queue.chunks < earned && queue.bytes + queue.largest <= mostBytes);
}

void DepthTuner::record(const Take &take) {
  round.elapsed += take.elapsed;
  round.heldBackAt = std::max(round.heldBackAt, take.heldBackAt);
  // A consumer that comes in bursts lets the queue fill during a pause, and waits later.
  if (take.heldBackAt > 0 && take.elapsed - take.waited >= kPause)
    formerHeldBackAt = take.heldBackAt;
  // Other waits would be as long with any depth.
  if (take.heldBackAt > 0 || formerHeldBackAt > 0)
    round.waited += take.waited;
  int64_t heldBackAt = std::max(round.heldBackAt, formerHeldBackAt);
  if (++roundTakes < std::max(kFewestChunks, heldBackAt) || round.elapsed < kShortestRound)
    return;

  if (round.heldBackAt == 0)
    formerHeldBackAt = 0;
  if (round.waited > kStarvedShare * round.elapsed) {
    // One bad round may be a thread that lost its core, so one of the next two must confirm it.
    if (calmRounds < 0)
      earned = std::max(earned, std::min(kMostChunks, 2 * heldBackAt));
    calmRounds = -2;
    formerHeldBackAt = 0;
  } else if (++calmRounds == kCalmRounds) {
    earned /= 2;
    calmRounds = 0;
  }
  round = {};
  roundTakes = 0;
}

} // namespace pipec::runtime
