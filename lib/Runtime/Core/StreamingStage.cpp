// Seeks in a stream by replaying it.

#include "Core/StreamingStage.h"

#include "Core/Activity.h"
#include "Core/Watchdog.h"

#include <cassert>

namespace pipec::runtime {

template <typename Step>
ChunkPtr StreamingStage::advance(Step step) {
  context.scheduler.throwIfCancelled();
  if (ending)
    return Chunk::like(*ending);
  Activity activity(context, &plan);
  isPlaced = false;
  ChunkPtr chunk = step();
  isPlaced = true;
  nextPosition += chunk->rows;
  if (chunk->isLast)
    ending = Chunk::end(chunk->breakage);
  return chunk;
}

ChunkPtr StreamingStage::pull(const Request &request) {
  seek(request.pass, request.start);
  return advance([&] { return produce(request.count); });
}

ChunkPtr StreamingStage::pullSome(const Pass &pass, int64_t start) {
  seek(pass, start);
  return advance([&] { return produceSome(); });
}

Hint StreamingStage::bestHint(const Pass &pass, int64_t position) const {
  Hint best{plan.index, pass};
  if (position > 0 && !scope.isNested()) {
    context.loadedHints.improve(best, position);
    if (best.position > 0 && !canRestart(best.numbers))
      best = {plan.index, pass};
    recent.improve(best, position);
  }
  return best;
}

void StreamingStage::seek(const Pass &pass, int64_t start) {
  // A request from 0 always starts anew, since what broke a pass may have been mended.
  bool goesOn = isPlaced && pass == currentPass && start >= nextPosition && start > 0;
  currentPass = pass;
  if (goesOn && (start == nextPosition || ending))
    return;
  if (Hint hint = bestHint(pass, start); !goesOn || hint.position > nextPosition) {
    isPlaced = false;
    ending = nullptr;
    nextPosition = hint.position;
    Activity activity(context, &plan);
    restart(hint.numbers);
  }
  while (nextPosition < start && !ending) {
    advance([&] { return discard(start - nextPosition); });
    context.watchdog->noteHeadway();
  }
}

void StreamingStage::note(int64_t position, std::span<const int64_t> numbers) {
  assert(position == 0 || canRestart(numbers));
  if (position > 0 && !scope.isNested())
    recent.add({plan.index, currentPass, position, {numbers.begin(), numbers.end()}});
}

bool StreamingStage::areCounts(std::span<const int64_t> numbers, size_t size) {
  // No run gets further, and sums of a few of them do not overflow.
  constexpr int64_t kMostCount = int64_t{1} << 60;
  auto isCount = [](int64_t number) { return number >= 0 && number <= kMostCount; };
  return numbers.size() == size && std::ranges::all_of(numbers, isCount);
}

void StreamingStage::collect(const Pass &pass, int64_t position, Hints &hints) const {
  Hint hint = bestHint(pass, position);
  if (hint.numbers.empty())
    return;
  collectInputs(pass, hint.numbers, hints);
  hints.push_back(std::move(hint));
}

} // namespace pipec::runtime
