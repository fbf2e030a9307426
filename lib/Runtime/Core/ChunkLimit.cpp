// Each new attempt halves the limit at least, so a loader makes only a few in its life.

#include "Core/ChunkLimit.h"

#include "Core/BufferPool.h"
#include "Core/Messages.h"

#include <algorithm>

namespace pipec::runtime {

ChunkLimit::Gathering::Gathering(Guess guess)
    : guess(guess), bytesBefore(guess.limit->pool.inUse()) {}

int64_t ChunkLimit::Gathering::growth() const { return guess.limit->pool.inUse() - bytesBefore; }

void ChunkLimit::check(const Guess &guess, int64_t held, int64_t more) {
  bool isAsGuessed = more <= 2 * pool.chunkBytes() - held;
  if (!mayRetry || isAsGuessed || pool.hasRoom(more - kToleratedExcess))
    return;
  {
    std::lock_guard lock(mutex);
    // A lone row is not at fault, but a later stage may be gathering many like it.
    int64_t fitting = std::max<int64_t>(
        1, guess.rows > 1 ? guess.rows / 8 : pool.budget() / 4 / std::max(held, more));
    // More rows than the limit are needed together, and would be again.
    if (guess.rows <= rowLimit && fitting <= rowLimit / 2)
      rowLimit = fitting;
    else if (!wasOverrunIn(guess.attempt))
      return;
    lastOverrun = std::max(lastOverrun.load(), guess.attempt);
  }
  throw Error(ErrorKind::Memory,
              fmt::format("the elements that are made together do not fit the memory budget of {} "
                          "(--memory)",
                          spellBytes(pool.budget())));
}

} // namespace pipec::runtime
