// Each instance has a short queue of chunks, which a few threads keep full.

#include "Stages/NestedReaders.h"

#include "Core/Messages.h"
#include "Core/Metering/Charge.h"
#include "Core/Threads.h"

namespace pipec::runtime {
namespace {

/// For one stage of the plan, however often it is nested.
constexpr int kMostReaders = 32;
/// An instance is read two chunks ahead, or further while its chunks are small.
constexpr size_t kFewestChunks = 2, kMostChunks = 16;
constexpr int64_t kSmallBytes = 1 << 20;

} // namespace

NestedReaders::~NestedReaders() {
  {
    Lock lock(mutex);
    isClosing = true;
  }
  wanted.notify_all();
  for (std::thread &reader : readers)
    reader.join();
  shape.threads -= static_cast<int>(readers.size());
}

NestedInstance *NestedReaders::add(std::unique_ptr<NestedInstance> instance) {
  Lock lock(mutex);
  live.push_back(std::move(instance));
  callReaders();
  return live.back().get();
}

void NestedReaders::retire(NestedInstance *instance) {
  Lock lock(mutex);
  auto found = std::ranges::find(live, instance, &std::unique_ptr<NestedInstance>::get);
  retired.push_back(std::move(*found));
  live.erase(found);
  sweep(lock);
}

void NestedReaders::retireAll() {
  Lock lock(mutex);
  std::ranges::move(live, std::back_inserter(retired));
  live.clear();
  sweep(lock);
}

/// Releases the lock, since closing an instance may take long.
void NestedReaders::sweep(Lock &lock) {
  for (std::unique_ptr<NestedInstance> &instance : retired)
    if (!instance->lookahead.isBusy && instance->isIdle())
      finished.push_back(std::move(instance));
  std::erase(retired, nullptr);
  lock.unlock();
  finished.clear();
}

ChunkPtr NestedReaders::next(NestedInstance &instance) {
  if (!isThreaded)
    return instance.pull();
  NestedInstance::Lookahead &ahead = instance.lookahead;
  Lock lock(mutex);
  auto mayGoOn = [&] { return !ahead.chunks.empty() || !ahead.isBusy; };
  if (!mayGoOn()) {
    Pause pause(Pause::For::Input);
    pulled.wait(lock, context.scheduler.cancellation(), mayGoOn);
  }
  context.scheduler.throwIfCancelled();
  if (ahead.chunks.empty())
    pull(lock, instance);
  ChunkPtr chunk = std::move(ahead.chunks.front());
  ahead.chunks.erase(ahead.chunks.begin());
  callReaders();
  return chunk;
}

bool NestedReaders::wouldWait(const NestedInstance &instance) {
  if (!isThreaded)
    return shape.readsOutside || shape.callsExtern;
  Lock lock(mutex);
  return instance.lookahead.chunks.empty();
}

bool NestedReaders::wantsReading(const NestedInstance &instance) const {
  const NestedInstance::Lookahead &ahead = instance.lookahead;
  if (ahead.isBusy || ahead.hasEnded || ahead.chunks.size() == kMostChunks)
    return false;
  int64_t bytes = 0;
  for (const ChunkPtr &chunk : ahead.chunks)
    bytes += chunk->bytes();
  // Reading ahead leaves half of the budget to the rest of the pipeline.
  return (ahead.chunks.size() < kFewestChunks || bytes < kSmallBytes) &&
         context.pool->hasRoom(context.pool->budget() / 2 + bytes);
}

/// Starts wide: with a thread for each instance that could be read.
void NestedReaders::callReaders() {
  int waiting = 0;
  for (size_t i = 0; isThreaded && i < live.size() && waiting < kMostReaders; ++i)
    waiting += wantsReading(*live[i]);
  for (int i = 0; i < std::min(waiting, idleReaders); ++i)
    wanted.notify_one();
  for (; idleReaders < waiting; ++idleReaders) {
    if (++shape.threads > kMostReaders ||
        !tryToAddThread(readers, context.scheduler, [this] { read(); })) {
      --shape.threads;
      return;
    }
  }
}

void NestedReaders::pull(Lock &lock, NestedInstance &instance) {
  NestedInstance::Lookahead &ahead = instance.lookahead;
  ahead.isBusy = true;
  lock.unlock();
  ChunkPtr chunk;
  try {
    chunk = instance.pull();
  } catch (...) {
    chunk = Chunk::end(makeFailure(currentError()));
  }
  lock.lock();
  ahead.isBusy = false;
  ahead.hasEnded = chunk->isLast;
  ahead.chunks.push_back(std::move(chunk));
}

void NestedReaders::read() {
  Lock lock(mutex);
  while (!isClosing) {
    auto found = std::ranges::find_if(live, [&](const auto &one) { return wantsReading(*one); });
    if (found == live.end()) {
      wanted.wait(lock);
      continue;
    }
    --idleReaders;
    pull(lock, **found);
    ++idleReaders;
    pulled.notify_one();
  }
}

} // namespace pipec::runtime
