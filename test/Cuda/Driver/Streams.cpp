// The test driver's streams and events. Work runs only when the host waits or polls, and then in
// a seeded order among those that the streams and events allow.

#include "TestDriver.h"

#include <algorithm>

namespace testdriver {
namespace {

constexpr int kGreatestPriority = -5;

bool hasFinished(const Clock &clock, CUstream except = nullptr) {
  return std::ranges::all_of(clock.ticks, [&](const auto &tick) {
    return tick.first == except || tick.first->finished >= tick.second;
  });
}

/// Runs one piece of work, which is mostly one that `goal` needs.
void step(const Clock &goal) {
  State &gpu = state();
  std::vector<CUstream> choices;
  for (CUstream_st &stream : gpu.allStreams)
    if (!stream.queue.empty() && hasFinished(stream.queue.front().clock, &stream) &&
        (goal.follows(&stream, stream.finished + 1) || gpu.random() % 4 == 0))
      choices.push_back(&stream);
  CUstream stream = choices.at(gpu.random() % choices.size());
  stream->queue.front().run();
  stream->queue.pop_front();
  ++stream->finished;
}

/// What work that is queued now would follow.
Clock &catchUp(CUstream stream) {
  stream->clock.join(state().host);
  if (stream->isBlocking)
    stream->clock.join(stream->context->legacy->clock);
  for (const CUstream_st &other : state().allStreams)
    if (other.isBlocking && other.context->legacy == stream)
      stream->clock.join(other.clock);
  return stream->clock;
}

CUevent known(const Call &call, CUevent event) {
  call.require(state().events.contains(event), "there is no such event");
  return event;
}

} // namespace

void Clock::join(const Clock &other) {
  for (auto [stream, tick] : other.ticks)
    ticks[stream] = std::max(ticks[stream], tick);
}

bool Clock::follows(CUstream stream, int64_t tick) const {
  auto found = ticks.find(stream);
  return found != ticks.end() && found->second >= tick;
}

CUstream Call::stream(CUstream handle) const {
  if (!handle || handle == CU_STREAM_LEGACY)
    return context()->legacy;
  if (handle == CU_STREAM_PER_THREAD) {
    thread_local std::map<CUcontext, CUstream> own;
    if (!own.contains(context()))
      own[context()] = &state().allStreams.emplace_back(CUstream_st{context(), true});
    return own[context()];
  }
  require(state().streams.contains(handle), "there is no such stream");
  require(handle->context == context(), "the stream is not of the current context");
  return handle;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the original may change during a hold.
CUresult Call::finish(Clock clock) {
  State &gpu = state();
  gpu.released.wait(lock, [&] { return !gpu.isHeld || hasFinished(clock); });
  while (!hasFinished(clock))
    step(clock);
  gpu.host.join(clock);
  return context()->crash;
}

const Clock &enqueue(CUstream stream, std::function<void()> run) {
  ++catchUp(stream).ticks[stream];
  stream->queue.push_back({stream->clock, std::move(run)});
  return stream->clock;
}

} // namespace testdriver

using namespace testdriver;

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  return serve(__func__, [&](Call &call) {
    call.context();
    *least = 0;
    *greatest = kGreatestPriority;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSynchronize() {
  return serve(__func__, [&](Call &call) {
    Clock all;
    for (const CUstream_st &stream : state().allStreams)
      if (stream.context == call.context())
        all.join(stream.clock);
    return call.finish(all);
  });
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  return serve(__func__, [&](Call &call) {
    call.require(flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
    *stream = &state().allStreams.emplace_back(
        CUstream_st{call.context(), flags != CU_STREAM_NON_BLOCKING});
    state().streams.insert(*stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return serve(__func__, [&](Call &call) {
    call.require(state().streams.erase(call.stream(stream)) == 1, "it is a default stream");
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return serve(__func__, [&](Call &call) {
    *context = (state().streams.contains(stream) ? stream : call.stream(stream))->context;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return serve(__func__, [&](Call &call) { return call.finish(call.stream(stream)->clock); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return serve(__func__, [&](Call &call) {
    call.require(flags == 0, "the flags must be 0 outside a capture");
    call.stream(stream)->clock.join(known(call, event)->clock);
    return call.context()->crash;
  });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return serve(__func__, [&](Call &call) {
    call.require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), "unknown flags");
    *event = &state().allEvents.emplace_back(CUevent_st{call.context(), flags});
    state().events.insert(*event);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return serve(__func__, [&](Call &call) {
    call.context();
    state().events.erase(known(call, event));
    return CUDA_SUCCESS;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return serve(__func__, [&](Call &call) {
    call.require(known(call, event)->context == call.context(), "the event is of another context");
    event->clock = enqueue(call.stream(stream), [] {});
    return call.context()->crash;
  });
}

CUresult cuEventQuery(CUevent event) {
  return serve(__func__, [&](Call &call) {
    const Clock &clock = known(call, event)->clock;
    if (!hasFinished(clock) && !state().isHeld && state().random() % 4 == 0)
      step(clock);
    return hasFinished(clock) ? call.finish(clock) : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return serve(__func__, [&](Call &call) { return call.finish(known(call, event)->clock); });
}

// Drivers before CUDA 12.8 have only the first version.
#undef cuEventElapsedTime
/// There is no time here, so each span is a millisecond.
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return serve(__func__, [&](Call &call) {
    for (CUevent event : {start, end}) {
      call.require(!(known(call, event)->flags & CU_EVENT_DISABLE_TIMING), "it keeps no time");
      call.require(hasFinished(event->clock), "the event has not passed");
    }
    *milliseconds = 1;
    return CUDA_SUCCESS;
  });
}

/// While the device is held no work finishes, and whoever waits for some sleeps.
extern "C" void pipec_test_hold(int isHeld) {
  std::lock_guard lock(state().mutex);
  state().isHeld = isHeld;
  state().released.notify_all();
}
