// Keeps one ready chunk in hand.

#include "Stages/InputCursor.h"

#include "Core/Messages.h"

namespace pipec::runtime {

ChunkPtr pullOrBreak(Context &context, Stage &stage, const Pass &pass, int64_t position) {
  try {
    return stage.pullSome(pass, position);
  } catch (...) {
    context.scheduler.throwIfCancelled();
    return Chunk::end(makeFailure(currentError()));
  }
}

InputCursor::InputCursor(Scope &scope, StagePtr input)
    : context(scope.context), source(std::move(input)),
      window(scope.isNested() && context.plan.chunked ? 2 * *context.options.threads : 1) {}

void InputCursor::seek(const Pass &newPass, int64_t position) {
  pass = newPass;
  current = nullptr;
  ahead.clear();
  chunkStart = pulledEnd = position;
  currentRow = 0;
}

void InputCursor::skipTo(int64_t position) {
  if (position <= chunkStart + (current ? current->rows : 0))
    currentRow = position - chunkStart;
  else
    seek(pass, position);
}

bool InputCursor::shouldPullAhead() const {
  return ahead.size() < window && !ahead.front()->isReady() && !ahead.back()->isLast &&
         !context.pool->isTight();
}

bool InputCursor::loadChunk() {
  while (!isLoaded()) {
    if (current && current->isLast)
      return false;
    chunkStart = position();
    currentRow = 0;
    current = nullptr;
    while (ahead.empty() || shouldPullAhead()) {
      ahead.push_back(pullOrBreak(context, *source, pass, pulledEnd));
      pulledEnd += ahead.back()->rows;
    }
    context.scheduler.waitUntilReady(*ahead.front());
    current = std::move(ahead.front());
    ahead.pop_front();
  }
  return true;
}

} // namespace pipec::runtime
