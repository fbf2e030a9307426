// Checks a loader's options, and sizes its chunks.

#include "Core/Context.h"

#include "Core/Machine.h"
#include "Core/Messages.h"
#include "Core/Metering/Recorder.h"
#include "Core/Secrets.h"
#include "Core/Watchdog.h"
#include "pipec/Support/Printable.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

constexpr int kMostThreads = 1024;
/// A chunk fits the budget even if its rows jump to this size.
constexpr int64_t kLargeRowBytes = 1 << 20;
constexpr int64_t kFewestGuessedRows = 8;

void requireAtLeast(const char *name, int64_t value, int64_t minimum) {
  if (value < minimum)
    throw usageError("{} must be at least {}, but is {}", name, minimum, value);
}

void requireTime(const char *name, double seconds) {
  if (!(seconds >= 0))
    throw usageError("{} must be at least 0 seconds, but is {}", name, seconds);
}

LoaderOptions withDefaults(LoaderOptions options) {
  if (!options.threads)
    options.threads = std::min(availableCores(), kMostThreads);
  if (!options.memory || !options.cacheMemory) {
    int64_t available = availableMemory();
    options.memory = options.memory.value_or(available / 4);
    options.cacheMemory = options.cacheMemory.value_or(available / 2);
  }
  if (!options.rank)
    options.rank = environmentInteger("RANK", 0).value_or(0);
  if (!options.world)
    options.world = environmentInteger("WORLD_SIZE", 1).value_or(1);
  if (!options.onWarning)
    options.onWarning = [](const std::string &text) { fmt::print(stderr, "{}\n", text); };

  if (*options.threads < 1 || *options.threads > kMostThreads)
    throw usageError("the number of threads must be from 1 to {}, but is {}", kMostThreads,
                     *options.threads);
  requireAtLeast("the memory budget", *options.memory, 1);
  requireAtLeast("the cache budget", *options.cacheMemory, 0);
  requireAtLeast("the limit on pixels", options.maxPixels, 1);
  requireAtLeast("the limit on records", options.maxRecordBytes, 1);
  requireAtLeast("the limit on lines", options.maxLineBytes, 1);
  requireAtLeast("the limit on nesting", options.maxNesting, 1);
  if (!(options.remoteTimeout > 0))
    throw usageError("the remote timeout must be positive, but is {}", options.remoteTimeout);
  requireTime("the time for a stall's warning", options.stallWarning);
  requireTime("the stall timeout", options.stallTimeout);
  requireTime("the timeout for closing", options.closeTimeout);
  requireAtLeast("the number of epochs", options.epochs.value_or(0), 0);
  requireAtLeast("the world size", *options.world, 1);
  if (*options.rank < 0 || *options.rank >= *options.world)
    throw usageError("the rank must be from 0 to {} in a world of {}, but is {}",
                     *options.world - 1, *options.world, *options.rank);
  requireAtLeast("the number of parts", options.parts, 1);
  if (options.part < 0 || options.part >= options.parts)
    throw usageError("the part must be from 0 to {}, but is {}", options.parts - 1, options.part);
  return options;
}

/// An extern may be dear, count its calls, or be a live stream.
bool mayComputeTwice(const PipelinePlan &plan) { return plan.externs.empty(); }

} // namespace

bool Allowance::take(int64_t bytes) {
  for (int64_t now = left.load(); bytes <= now;)
    if (left.compare_exchange_weak(now, now - bytes))
      return true;
  return false;
}

Context::Context(const PipelinePlan &plan, LoaderOptions given,
                 std::shared_ptr<const WorkingFolder> workingFolder)
    : plan(plan), options(withDefaults(std::move(given))), workingFolder(std::move(workingFolder)),
      externs(bindExterns(plan, options.externs)),
      pool(std::make_shared<BufferPool>(*options.memory)),
      chunkLimit(*pool, plan.chunked && mayComputeTwice(plan)),
      cacheAllowance(*options.cacheMemory),
      recorder(options.profile ? std::make_shared<Recorder>(plan, options, externs) : nullptr),
      watchdog(std::make_unique<Watchdog>(*this)),
      scheduler(*options.threads, *pool, recorder.get()) {
  watchdog->start();
}

Context::~Context() {
  watchdog->stop();
  pool->close();
}

int64_t Context::rowsPerChunk(int64_t rowBytes) const {
  if (!plan.chunked)
    return 1;
  return std::clamp<int64_t>(pool->chunkBytes() / std::max<int64_t>(rowBytes, 1), 1,
                             chunkLimit.mostRows());
}

int64_t Context::rowsOfUnknownSize() const {
  return std::max(kFewestGuessedRows, pool->budget() / kLargeRowBytes);
}

void Context::warn(const std::string &location, const std::string &message) {
  std::lock_guard lock(reportMutex);
  if (!isSilent)
    options.onWarning(fmt::format("{}{}warning: {}", printable(location),
                                  location.empty() ? "" : ": ",
                                  printableMessage(withoutSecrets(message))));
}

void Context::reportSkip(const Error &error) {
  std::lock_guard lock(reportMutex);
  if (options.onSkip && !isSilent)
    options.onSkip(error.what());
}

} // namespace pipec::runtime
