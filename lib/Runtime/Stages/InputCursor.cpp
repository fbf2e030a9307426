// Pulls a chunk at a time, and waits for it.

#include "Stages/InputCursor.h"

namespace pipec::runtime {

void InputCursor::seek(const Pass &newPass, int64_t position) {
  pass = newPass;
  current = nullptr;
  chunkStart = position;
  currentRow = 0;
}

bool InputCursor::loadChunk() {
  while (!isLoaded() && !(current && current->isLast)) {
    context.scheduler.throwIfCancelled();
    seek(pass, position());
    ChunkPtr next = source->pullSome(pass, chunkStart);
    context.scheduler.waitUntilReady(*next);
    current = std::move(next);
  }
  return isLoaded();
}

} // namespace pipec::runtime
